"""The routes: LibreTranslate's API for one language pair, and the page."""

import asyncio
import secrets
from collections.abc import Coroutine
from importlib.metadata import version
from itertools import islice
from typing import Any, TypeVar

import jinja2
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.languages import language_name
from adv_mask_mt.translate.serving.batching import Batcher, Choices, QueueFull
from adv_mask_mt.translate.serving.codes import client_codes, means
from adv_mask_mt.translate.serving.documents import Document, from_html, from_text
from adv_mask_mt.translate.serving.fields import MAX_CHARACTERS, Order, Texts, read_fields
from adv_mask_mt.translate.serving.origins import Origins
from adv_mask_mt.translate.translator import Translator

T = TypeVar("T")

TYPING_PAUSE_MS = 300  # after which a page translates
_FIELDS: dict[str, type[Texts]] = {"/translate": Order, "/detect": Texts}
_TYPES = {"alternatives": "integer"}


def make_app(translator: Translator, beam: int, origins: Origins) -> FastAPI:
    """`beam` is the translator's. More hypotheses would widen it, and change other translations in the batch."""
    codes = zip(client_codes(*translator.languages), translator.languages, strict=True)
    source, target = ({"code": code, "name": language_name(tag)} for code, tag in codes)
    detection = {"language": source["code"], "confidence": 0.0}  # the model's one source language is assumed
    page = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True).get_template("page.html")
    batcher, routes = Batcher(translator), APIRouter()

    @routes.post("/translate")
    async def translate(request: Request) -> Response:
        """The translation of `q`."""
        order = await read_fields(request, Order)
        _check_languages(order, *translator.languages)
        documents = list(map(from_html if order.format == "html" else from_text, order.texts))
        segments = [segment for document in documents for segment in document.segments]
        nbest = min(1 + max(0, order.alternatives), beam)
        found = iter(await _while_connected(request, batcher.translate(segments, nbest)))
        versions = [_versions(document, list(islice(found, len(document.segments)))) for document in documents]
        columns: dict[str, list[Any]] = {"translatedText": [each[0] for each in versions]}
        if order.source.lower() == "auto":
            columns["detectedLanguage"] = [detection] * len(versions)
        if order.alternatives > 0:
            columns["alternatives"] = [each[1:] for each in versions]
        return JSONResponse({key: values[0] if isinstance(order.q, str) else values for key, values in columns.items()})

    @routes.post("/detect")
    async def detect(request: Request) -> Response:
        """The model's source language."""
        await read_fields(request, Texts)
        return JSONResponse([detection])

    @routes.api_route("/languages", methods=["GET", "POST"])
    async def languages() -> Response:
        """The two languages."""
        return JSONResponse([source | {"targets": [target["code"]]}, target | {"targets": []}])

    @routes.get("/frontend/settings")
    async def settings() -> Response:
        """The language pair and the limits."""
        absent = dict.fromkeys(("apiKeys", "keyRequired", "suggestions", "filesTranslation"), False)
        limits = {"charLimit": MAX_CHARACTERS, "frontendTimeout": TYPING_PAUSE_MS, "supportedFilesFormat": []}
        return JSONResponse({"language": {"source": source, "target": target}, **limits, **absent})

    @routes.api_route("/health", methods=["GET", "HEAD"])
    async def health() -> Response:
        """The server is running."""
        return JSONResponse({"status": "ok"})

    @routes.get("/spec", include_in_schema=False)
    async def spec() -> Response:
        return JSONResponse(_spec(routes))

    @routes.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def home() -> Response:
        nonce = secrets.token_urlsafe()
        own = f"script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:"
        text = page.render(source=source, target=target, pause=TYPING_PAUSE_MS, nonce=nonce)
        return HTMLResponse(text, headers={"Content-Security-Policy": f"default-src 'none'; {own}"})

    app = FastAPI(openapi_url=None)  # FastAPI's pages of documentation load their scripts from elsewhere
    app.include_router(routes, dependencies=[Depends(origins.check)])
    for kind in (HTTPException, InputError, QueueFull, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _error_response)
    origins.add_cors(app)
    return app


def _check_languages(order: Order, source: str, target: str) -> None:
    source_fits = order.source.lower() == "auto" or means(order.source, source, target)
    if not (source_fits and means(order.target, target, source)):
        asked = f"{order.source!a} to {order.target!a}"
        raise HTTPException(400, f"{asked} is not supported: this server translates {source} to {target}")


def _spec(routes: APIRouter) -> dict[str, Any]:
    """The API in Swagger 2.0, as LibreTranslate gives it. Clients know a server by this title."""
    paths: dict[str, Any] = {}
    for route in routes.routes:
        if isinstance(route, APIRoute) and route.include_in_schema:
            fields = _FIELDS[route.path].model_fields if route.path in _FIELDS else {}
            parameters = [
                {"name": name, "in": "formData", "type": _TYPES.get(name, "string"), "required": field.is_required()}
                for name, field in fields.items()
            ]
            operation = {"parameters": parameters, "responses": {"200": {"description": route.description}}}
            paths[route.path] = {method.lower(): operation for method in sorted(route.methods or ())}
    about = "adv_mask_mt, which serves LibreTranslate's API for one language pair"
    info = {"title": "LibreTranslate", "description": about, "version": version("adv_mask_mt")}
    forms = ["application/x-www-form-urlencoded", "multipart/form-data"]
    return {"swagger": "2.0", "info": info, "consumes": forms, "produces": ["application/json"], "paths": paths}


def _versions(document: Document, found: list[Choices]) -> list[str]:
    """The document with each line's best translation, then with each line's second, and so on, with no repeats."""
    ranks = range(max(map(len, found), default=1))
    return list(dict.fromkeys(document.join([each[min(rank, len(each) - 1)] for each in found]) for rank in ranks))


async def _while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Cancel `work` if the client leaves. Once the body is read, that is the only message left to receive."""
    result, leaving = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        leaving.cancel()


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 400)
    if isinstance(error, QueueFull):
        return JSONResponse({"error": str(error)}, 429, {"Retry-After": "1"})
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"error": "the client left"}, 400)
    return JSONResponse({"error": "the translator failed. The server's log has the cause."}, 500)
