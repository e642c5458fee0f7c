"""The application: LibreTranslate's API for one language pair, and the page."""

import re
import secrets
from collections.abc import Sequence
from importlib.resources import files
from itertools import islice
from typing import Any

import jinja2
import yaml
from fastapi import Depends, FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from adv_mask_mt import __version__
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import language_name
from adv_mask_mt.translate.serving.batching import Batcher, Choices
from adv_mask_mt.translate.serving.codes import check_pair, client_codes
from adv_mask_mt.translate.serving.documents import Document, from_html, from_text
from adv_mask_mt.translate.serving.fields import MAX_CHARACTERS, read_order
from adv_mask_mt.translate.translator import Translator

TYPING_PAUSE_MS = 300  # after which a page translates
_LOOPBACK = r"(?:(?:[\w-]+\.)*localhost|127(?:\.\d+){3}|\[::1\]|0\.0\.0\.0)(?::\d+)?"
_TRUSTED = rf"https?://{_LOOPBACK}|(?!https?:)[a-z][a-z0-9+.-]*://.*"  # local pages, extensions and desktop programs
_CALLS: dict[str, Any] = {"allow_methods": ["GET", "POST"], "allow_headers": ["*"], "expose_headers": ["Retry-After"]}


def make_app(translator: Translator, beam: int, origins: Sequence[str] = (), loopback: bool = True) -> FastAPI:
    """`beam` is the translator's. More hypotheses would widen it, and change other translations in the batch."""
    codes = zip(client_codes(*translator.languages), translator.languages, strict=True)
    source, target = ({"code": code, "name": language_name(tag)} for code, tag in codes)
    detection = {"language": source["code"], "confidence": 0.0}  # the model's one source language is assumed
    page = jinja2.Template((files(__package__) / "page.html").read_text("utf-8"), autoescape=True)
    batcher = Batcher(translator)
    app = FastAPI(openapi_url=None)  # FastAPI's pages of documentation load their scripts from elsewhere
    _guard_origins(app, origins, loopback)
    for kind in (HTTPException, InputError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _error_response)
    _describe(app, source, target)

    @app.post("/translate")
    async def translate(request: Request) -> Response:
        order = await read_order(request)
        check_pair((order.source, order.target), *translator.languages)
        texts = [order.q] if isinstance(order.q, str) else order.q
        documents = list(map(from_html if order.format == "html" else from_text, texts))
        segments = [segment for document in documents for segment in document.segments]
        nbest = min(1 + max(0, order.alternatives), beam)
        found = iter(await batcher.translate(segments, nbest, request))
        versions = [_versions(document, list(islice(found, len(document.segments)))) for document in documents]
        columns: dict[str, list[Any]] = {"translatedText": [each[0] for each in versions]}
        if order.source.lower() == "auto":
            columns["detectedLanguage"] = [detection] * len(versions)
        if order.alternatives > 0:
            columns["alternatives"] = [each[1:] for each in versions]
        return JSONResponse({key: values[0] if isinstance(order.q, str) else values for key, values in columns.items()})

    @app.post("/detect")
    async def detect(request: Request) -> Response:
        await read_order(request, source="auto", target=target["code"])  # it needs only `q`
        return JSONResponse([detection])

    @app.api_route("/", methods=["GET", "HEAD"])
    async def home() -> Response:
        nonce = secrets.token_urlsafe()
        own = f"script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:"
        text = page.render(source=source, target=target, pause=TYPING_PAUSE_MS, nonce=nonce)
        return HTMLResponse(text, headers={"Content-Security-Policy": f"default-src 'none'; {own}"})

    return app


def _guard_origins(app: FastAPI, allowed: Sequence[str], loopback: bool) -> None:
    """Any site can send requests to 127.0.0.1, and CORS only hides the answer. Routes that are added later refuse it.

    `allowed` may hold "*" for all. `loopback` says that only this machine can connect: a page whose origin equals the
    host has then pointed its own name at 127.0.0.1 (DNS rebinding).
    """

    async def check(request: Request) -> None:
        origin, host = request.headers.get("origin"), request.headers.get("host")
        if origin is None or {origin, "*"} & {*allowed} or re.fullmatch(_TRUSTED, origin):
            return
        if loopback or origin.partition("://")[2] != host:
            raise HTTPException(403, f"pages from {origin} may not call this server. See `serve --allow-origin`.")

    app.router.dependencies.append(Depends(check))
    app.add_middleware(CORSMiddleware, allow_origins=allowed, allow_origin_regex=_TRUSTED, **_CALLS)


def _describe(app: FastAPI, source: dict[str, str], target: dict[str, str]) -> None:
    """Add the routes whose answers never change."""

    def answer(path: str, methods: list[str], content: object) -> None:
        app.add_api_route(path, lambda: JSONResponse(content), methods=methods)

    spec = yaml.safe_load((files(__package__) / "spec.yaml").read_bytes())
    spec["info"]["version"] = __version__
    absent = dict.fromkeys(("apiKeys", "keyRequired", "suggestions", "filesTranslation"), False)
    limits = {"charLimit": MAX_CHARACTERS, "frontendTimeout": TYPING_PAUSE_MS, "supportedFilesFormat": []}
    answer("/languages", ["GET", "POST"], [source | {"targets": [target["code"]]}, target | {"targets": []}])
    answer("/frontend/settings", ["GET"], {"language": {"source": source, "target": target}, **limits, **absent})
    answer("/health", ["GET", "HEAD"], {"status": "ok"})
    answer("/spec", ["GET"], spec)


def _versions(document: Document, found: list[Choices]) -> list[str]:
    """The document with each line's best translation, then with each line's second, and so on, with no repeats."""
    ranks = range(max(map(len, found), default=1))
    return list(dict.fromkeys(document.join([each[min(rank, len(each) - 1)] for each in found]) for rank in ranks))


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, (InputError, ClientDisconnect)):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "the translator failed. The server's log has the cause."}, 500)
