"""Reading a request's fields, from JSON or from a form, within stated limits."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import AfterValidator, BaseModel, InstanceOf, PlainValidator, StringConstraints
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.formats import parse_json, validated

MAX_BODY_BYTES, MAX_UPLOAD_BYTES = 1 << 20, 20 << 20
MAX_CHARACTERS, MAX_TEXTS = 20_000, 1000  # in one request
MAX_FORM_FIELDS = MAX_TEXTS + 20
DISCARD_SECONDS = 2

LanguageTag = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


def _within_limits(q: Any) -> Any:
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


class Languages(BaseModel):
    """The fields that the routes share. Unknown ones, such as `api_key`, are ignored."""

    source: LanguageTag
    target: LanguageTag


class Order(Languages):
    """The fields of /translate."""

    q: Annotated[str | list[str], PlainValidator(_within_limits)]
    format: Literal["text", "html"] = "text"
    alternatives: int = 0
    sentences: bool = False
    unwrap: bool = False

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class Suggestion(Languages):
    """The fields of /suggest: `s` is the right translation of `q`."""

    q: Annotated[str, AfterValidator(_within_limits)]
    s: Annotated[str, AfterValidator(_within_limits)]


class Upload(Languages):
    """The fields of /translate_file."""

    file: InstanceOf[UploadFile]


Fields = TypeVar("Fields", bound=Languages)


async def read_fields(kind: type[Fields], request: Request, **defaults: str) -> Fields:
    """The fields come from the body, or else from the URL. An empty one, other than `q`, counts as not given."""
    body = await _body(request, MAX_UPLOAD_BYTES if kind is Upload else MAX_BODY_BYTES)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith(("/json", "+json")) or body.lstrip().startswith(b"{"):  # `curl -d` calls JSON a form
        given = _json(body)
    else:
        given = await _form(body, request.headers if media_type == "multipart/form-data" else None, kind is Upload)
    given = await _form(request.scope["query_string"]) | given
    filled = {name: value for name, value in given.items() if name == "q" or value}
    return validated(kind, defaults | filled, "the request")


async def _body(request: Request, limit: int) -> bytes:
    """A chunked body declares no length, so the bytes are counted too."""
    body, chunks = bytearray(), request.stream()
    if int(request.headers.get("content-length", 0)) <= limit:
        async for chunk in chunks:
            body += chunk
            if len(body) > limit:
                break
        else:
            return bytes(body)
    if request.headers.get("connection", "").lower() == "close":  # closing on unread bytes would lose the answer
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(_discard(chunks), DISCARD_SECONDS)
    raise HTTPException(413, f"the request is larger than the limit of {limit:,} bytes")


async def _discard(chunks: AsyncGenerator[bytes, None]) -> None:
    async for _ in chunks:
        pass


def _json(body: bytes) -> dict[str, Any]:
    try:
        given = parse_json(body, "the request")
    except InputError as error:  # with no cause, it is nested too deeply
        raise HTTPException(400 if error.__cause__ else 413, str(error)) from error
    return validated(dict[str, Any], given, "the JSON must be an object")


async def _form(body: bytes, multipart: Headers | None = None, files: int = 0) -> dict[str, Any]:
    """A form gives a list of texts by repeating `q`. It is URL-encoded, unless `multipart` gives its headers."""

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    pairs: Sequence[tuple[str, Any]]
    try:
        if multipart:
            parser = MultiPartParser(multipart, chunks(), max_files=files, max_fields=MAX_FORM_FIELDS)
            parser.spool_max_size = MAX_UPLOAD_BYTES  # a file never reaches the disk
            pairs = (await parser.parse()).multi_items()
        else:  # Starlette would read bytes that are not percent-encoded, as `curl -d` sends them, as Latin-1
            pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except (MultiPartException, ValueError) as error:
        if re.match("Too many fields|Max number of fields", str(error)):
            raise HTTPException(413, f"the form has more fields than the limit of {MAX_FORM_FIELDS:,}") from error
        raise InputError(f"the form cannot be read: {error}") from error
    texts = [value for name, value in pairs if name == "q"]
    return dict(pairs) | ({"q": texts} if len(texts) > 1 else {})
