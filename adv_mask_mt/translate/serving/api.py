"""The application: LibreTranslate's API for one language pair, and the page."""

import asyncio
import secrets
from collections.abc import Sequence
from importlib.resources import files
from itertools import islice

import jinja2
import yaml
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from adv_mask_mt import __version__
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import language_name
from adv_mask_mt.translate.doubts import EXPLANATIONS, LOW_CONFIDENCE
from adv_mask_mt.translate.serving.approved import Approved
from adv_mask_mt.translate.serving.batching import Batcher
from adv_mask_mt.translate.serving.codes import check_pair, client_codes
from adv_mask_mt.translate.serving.corrections import Corrections, corrected_pairs
from adv_mask_mt.translate.serving.fields import MAX_CHARACTERS, MAX_UPLOAD_BYTES, Order, Suggestion, read_fields
from adv_mask_mt.translate.serving.files import SUFFIXES, add_file_routes
from adv_mask_mt.translate.serving.origins import Origins
from adv_mask_mt.translate.serving.texts import Text
from adv_mask_mt.translate.translator import Translator

TYPING_PAUSE_MS = 300  # after which a page translates


def make_app(
    translator: Translator,
    beam: int,
    origins: Sequence[str] = (),
    loopback: bool = True,
    corrections: Corrections | None = None,
) -> FastAPI:
    """`beam` is the translator's. More hypotheses would widen it, and change other translations in the batch."""
    codes = zip(client_codes(*translator.languages), translator.languages, strict=True)
    source, target = ({"code": code, "name": language_name(tag)} for code, tag in codes)
    detection = {"language": source["code"], "confidence": 0.0}  # the model's one source language is assumed
    batcher, approved, callers = Batcher(translator), Approved(translator, corrections), Origins(origins, loopback)
    app = FastAPI(openapi_url=None)  # FastAPI's pages of documentation load their scripts from elsewhere
    callers.guard(app)
    for kind in (HTTPException, InputError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _error_response)
    _describe(app, source, target, corrections is not None)
    _add_page(app, source, target, corrections is not None)
    add_file_routes(app, batcher, translator.languages)

    @app.post("/translate")
    async def translate(request: Request) -> Response:
        order = await read_fields(Order, request)
        check_pair((order.source, order.target), *translator.languages)
        texts = [Text(text, order, translator.languages) for text in order.texts]
        segments = [segment for text in texts for segment in text.segments]
        found = iter(await batcher.translate(segments, min(1 + max(0, order.alternatives), beam), request))
        answers = [text.answer(list(islice(found, len(text.segments)))) for text in texts]
        keys = ["translatedText", "confidence", "doubts"]
        keys += ["fromMemory"] * (translator.memory is not None) + ["alternatives"] * (order.alternatives > 0)
        columns = {key: [each[key] for each in answers] for key in keys}
        if order.source.lower() == "auto":
            columns["detectedLanguage"] = [detection] * len(answers)
        if order.sentences:
            sentences = [each["sentences"] for each in answers]
            columns["sentences"] = await asyncio.to_thread(approved.describe, sentences, callers.is_the_teams(request))
        return JSONResponse({key: values[0] if isinstance(order.q, str) else values for key, values in columns.items()})

    @app.post("/suggest")
    async def suggest(request: Request) -> Response:
        suggestion = await read_fields(Suggestion, request)
        if corrections is None:
            raise HTTPException(403, "this server saves no corrections. See `serve --corrections`.")
        if not callers.is_the_teams(request):
            raise HTTPException(
                403, f"to save corrections, {request.headers['origin']} must be named by --allow-origin"
            )
        check_pair((suggestion.source, suggestion.target), *translator.languages)
        await approved.correct(corrected_pairs(suggestion.q, suggestion.s))
        return JSONResponse({"success": True})

    @app.post("/detect")
    async def detect(request: Request) -> Response:
        await read_fields(Order, request, source="auto", target=target["code"])  # it needs only `q`
        return JSONResponse([detection])

    return app


def _add_page(app: FastAPI, source: dict[str, str], target: dict[str, str], corrections: bool) -> None:
    page = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True).get_template("page.html")
    settings = {
        "source": source["code"],
        "target": target["code"],
        "corrections": corrections,
        "pause": TYPING_PAUSE_MS,
        "uploadBytes": MAX_UPLOAD_BYTES,
        "lowConfidence": LOW_CONFIDENCE,
        "doubts": EXPLANATIONS,
    }
    framing = "; frame-ancestors 'none'" * corrections  # or another site could lure its visitors into saving one

    @app.api_route("/", methods=["GET", "HEAD"])
    async def home() -> Response:
        nonce = secrets.token_urlsafe()
        own = f"script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:"
        text = page.render(source=source, target=target, settings=settings, suffixes=SUFFIXES, nonce=nonce)
        return HTMLResponse(text, headers={"Content-Security-Policy": f"default-src 'none'; {own}{framing}"})


def _describe(app: FastAPI, source: dict[str, str], target: dict[str, str], corrections: bool) -> None:
    """Add the routes whose answers never change."""

    def answer(path: str, methods: list[str], content: object) -> None:
        app.add_api_route(path, lambda: JSONResponse(content), methods=methods)

    spec = yaml.safe_load((files(__package__) / "spec.yaml").read_bytes())
    spec["info"]["version"] = __version__
    features = {"apiKeys": False, "keyRequired": False, "suggestions": corrections, "filesTranslation": True}
    limits = {"charLimit": MAX_CHARACTERS, "frontendTimeout": TYPING_PAUSE_MS, "supportedFilesFormat": SUFFIXES}
    answer("/languages", ["GET", "POST"], [source | {"targets": [target["code"]]}, target | {"targets": []}])
    answer("/frontend/settings", ["GET"], {"language": {"source": source, "target": target}, **limits, **features})
    answer("/health", ["GET", "HEAD"], {"status": "ok"})
    answer("/spec", ["GET"], spec)


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, (InputError, ClientDisconnect)):
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"error": "the translator failed. The server's log has the cause."}, 500)
