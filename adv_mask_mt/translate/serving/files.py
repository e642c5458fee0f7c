"""LibreTranslate's /translate_file, and the route from which its results are fetched. No file reaches the disk."""

import asyncio
import re
import secrets
from pathlib import PurePosixPath
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse, Response

from adv_mask_mt.text.advice import without_flags
from adv_mask_mt.translate.documents.content import Limits
from adv_mask_mt.translate.documents.document import FORMATS, open_document
from adv_mask_mt.translate.serving.batching import Batcher
from adv_mask_mt.translate.serving.codes import check_pair
from adv_mask_mt.translate.serving.fields import MAX_UPLOAD_BYTES, Upload, read_fields

SUFFIXES = (".txt", *FORMATS)
LIMITS = Limits(size=100 << 20, markup=MAX_UPLOAD_BYTES, characters=1_000_000)
MAX_FILES = 8  # in progress
KEPT_SECONDS, KEPT_BYTES = 600, 200 << 20  # of translations that wait to be fetched


def add_file_routes(app: FastAPI, batcher: Batcher, languages: tuple[str, str]) -> None:
    kept: dict[str, tuple[str, bytes]] = {}  # the name and content of each translation by its key, the oldest first
    places = asyncio.Semaphore(MAX_FILES)

    @app.post("/translate_file")
    async def translate_file(request: Request) -> Response:
        if places.locked():
            raise HTTPException(429, f"{MAX_FILES} files are in progress. Try again shortly.", {"Retry-After": "5"})
        async with places:
            upload = await read_fields(Upload, request)
            check_pair((upload.source, upload.target), *languages)
            name, data = _plain_name(upload.file.filename or ""), await upload.file.read()
            with without_flags(languages):
                document = await asyncio.to_thread(open_document, name, data, languages, limits=LIMITS)
            results = await batcher.translate_long(document.segments, request)
            translated = await asyncio.to_thread(document.write, results)
        key, name = secrets.token_urlsafe(), _translated_name(name, languages[1])
        kept[key] = name, translated.data
        while len(kept) > 1 and sum(len(data) for _, data in kept.values()) > KEPT_BYTES:
            del kept[next(iter(kept))]
        asyncio.get_running_loop().call_later(KEPT_SECONDS, kept.pop, key, None)
        url = f"{request.base_url}download_file/{key}/{quote(name)}"
        doubtful = sum(entry.deserves_a_look for entry in translated.entries)
        return JSONResponse({"translatedFileUrl": url, "deserveALook": doubtful})

    @app.get("/download_file/{key}/{name}")
    async def download_file(key: str) -> Response:
        """A browser must save the file and never show it: a user's HTML would run as the server's own page."""
        if key not in kept:
            raise HTTPException(404, f"a translated file is kept for {KEPT_SECONDS // 60} minutes. Send it again.")
        name, data = kept[key]
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return Response(data, headers=headers, media_type="application/octet-stream")


def _plain_name(name: str) -> str:
    """Without folders, and without what a header or a file system would trip over."""
    name = re.split(r"[/\\]", name)[-1].strip(". ")[-200:]
    return "".join(char if char.isprintable() and char not in '<>:"|?*' else "_" for char in name) or "text.txt"


def _translated_name(name: str, language: str) -> str:
    """film.srt gives film.en.srt."""
    path = PurePosixPath(name)
    return f"{path.stem}.{language}{path.suffix}"
