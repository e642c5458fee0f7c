"""Reading a request's fields, from JSON or from a form, within stated limits."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, StringConstraints, field_validator
from starlette.formparsers import MultiPartException, MultiPartParser

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import parse_json, validated

MAX_BODY_BYTES = 1 << 20
MAX_CHARACTERS, MAX_TEXTS = 20_000, 1000  # in one request
MAX_FORM_FIELDS = MAX_TEXTS + 20
DISCARD_SECONDS = 2

LanguageTag = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


class Texts(BaseModel):
    """The fields of /detect. Others, such as `api_key`, are ignored."""

    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    @field_validator("q", mode="plain")
    @classmethod
    def _within_limits(cls, q: Any) -> Any:
        texts = q if isinstance(q, list) else [q]
        if len(texts) > MAX_TEXTS:
            raise HTTPException(413, f"`q` holds {len(texts):,} texts, and the limit is {MAX_TEXTS:,}")
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("must be a string or a list of strings")
        if len(whole := "".join(texts)) > MAX_CHARACTERS:
            raise HTTPException(413, f"the text has {len(whole):,} characters, and the limit is {MAX_CHARACTERS:,}")
        if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in set(whole)):
            raise ValueError("holds a NUL or half of a surrogate pair, which is not text")
        return q


class Order(Texts):
    """The fields of /translate."""

    source: LanguageTag
    target: LanguageTag
    format: Literal["text", "html"] = "text"
    alternatives: int = 0


Fields = TypeVar("Fields", bound=Texts)


async def read_fields(request: Request, kind: type[Fields]) -> Fields:
    """The fields come from the body, or else from the URL. An empty one, other than `q`, counts as not given."""
    body = await _body(request)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        given = await _multipart(request, body)
    elif media_type.endswith(("/json", "+json")) or body.lstrip().startswith(b"{"):  # `curl -d` calls JSON a form
        given = _json(body)
    else:
        given = _urlencoded(body)
    given = _urlencoded(request.scope["query_string"]) | given
    return validated(kind, {name: value for name, value in given.items() if name == "q" or value}, "the request")


async def _body(request: Request) -> bytes:
    """A chunked body declares no length, so the bytes are counted too."""
    body, chunks = bytearray(), request.stream()
    if int(request.headers.get("content-length", 0)) <= MAX_BODY_BYTES:
        async for chunk in chunks:
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                break
        else:
            return bytes(body)
    if request.headers.get("connection", "").lower() == "close":  # closing on unread bytes would lose the answer
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(_discard(chunks), DISCARD_SECONDS)
    raise HTTPException(413, f"the request is larger than the limit of {MAX_BODY_BYTES:,} bytes")


async def _discard(chunks: AsyncGenerator[bytes, None]) -> None:
    async for _ in chunks:
        pass


def _json(body: bytes) -> dict[str, Any]:
    try:
        given = parse_json(body, "the request")
    except InputError as error:  # with no cause, it is nested too deeply
        raise HTTPException(400 if error.__cause__ else 413, str(error)) from error
    if not isinstance(given, dict):
        raise HTTPException(400, "the JSON must be an object, with `q`, `source` and `target`")
    return given


def _urlencoded(body: bytes) -> dict[str, Any]:
    """Starlette would read bytes that are not percent-encoded, as `curl -d` sends them, as Latin-1."""
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except UnicodeDecodeError as error:
        raise HTTPException(400, "the form is not in UTF-8") from error
    except ValueError as error:
        raise HTTPException(413, f"the form has more fields than the limit of {MAX_FORM_FIELDS:,}") from error
    return _form(pairs)


async def _multipart(request: Request, body: bytes) -> dict[str, Any]:
    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    try:
        form = await MultiPartParser(request.headers, chunks(), max_files=0, max_fields=MAX_FORM_FIELDS).parse()
    except (MultiPartException, ValueError) as error:
        status = 413 if "Too many fields" in str(error) else 400
        raise HTTPException(status, f"the form cannot be read: {error}") from error
    return _form(form.multi_items())


def _form(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A form gives a list of texts by repeating `q`."""
    texts = [value for name, value in pairs if name == "q"]
    return dict(pairs) | ({"q": texts} if len(texts) > 1 else {})
