"""The one reader of text files. It decompresses, decodes and splits lines, and changes no text."""

import bz2
import codecs
import gzip
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20
MAX_EXPANSION = 500  # of a compressed file. Real text shrinks to a tenth at best.
UNCHECKED_BYTES = 4 << 20  # up to this much, unpacked, may have been compressed by any factor
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")

LINE_END = re.compile(r"\r{0,2}\n|\r")  # for `decode`'s text. Converting a file twice doubles its CRs.

_SIGNATURE_BYTES = 10
_SURE_SIGNS = 20  # of UTF-8. Other text may show a few by chance.
# "BZh" alone may start a text, so the signature of bzip2's first block (or of its end) has to follow.
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh.(1AY&SY|\x17rE8P)": bz2.open}
_UNSUPPORTED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd")  # zip, old Office files, zstd
_MARKED_ENCODINGS = ("UTF-8", "UTF-32-LE", "UTF-32-BE", "UTF-16-LE", "UTF-16-BE")  # UTF-32's mark starts as UTF-16's

# Undecodable bytes become a lone surrogate, which no valid text holds, so that they can be reported by line.
_UNDECODABLE = "\udfff"
codecs.register_error(__name__, lambda error: (_UNDECODABLE, error.end))


def read_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """Yield every line of a file (None: standard input) without its line end, as soon as it has arrived.

    gzip, bzip2 and xz are recognised by content. A byte-order mark decides the encoding, or else `encoding`.
    Where a file has LF, only LF ends a line: CRs just before it are removed, and any other CR stays in the line.
    In a file with no LF, CR ends a line. The lines before a fault are yielded before its InputError.
    """
    name = str(path or "standard input")
    with reporting_faults(lambda: name), path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
        yield from read_stream(file, name, encoding)


def read_stream(stream: Any, name: str, encoding: str | None = None) -> Iterator[str]:
    """`read_lines` for an open, buffered binary stream, which messages call `name`."""
    with reporting_faults(lambda: f"--encoding {encoding}"):
        "a".encode(encoding or "utf-8")
    number = 1
    with reporting_faults(lambda: f"{name}, line {number}"):
        blocks = _unpacked_blocks(stream)
        head = next(blocks, b"")
        marked = marked_encoding(head)
        codec, blocks = marked or encoding or "UTF-8", chain([head], blocks)
        if not marked and not codecs.lookup(codec).name.startswith("utf-8"):
            blocks = _refuse_utf8(blocks, name, codec)
        for line in _split(codecs.iterdecode(blocks, codec, errors=__name__), name):
            if is_too_long(line):
                raise ValueError(f"longer than the limit of {MAX_LINE_BYTES:,} bytes. Give one sentence a line.")
            _check_characters(line, codec)
            yield line.lstrip("\ufeff")  # on any line, since `cat` leaves the marks of the files that it joins
            number += 1


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """A whole file as `read_lines` decodes it, with its byte-order mark and its line ends."""
    marked = marked_encoding(data)
    codec = marked or encoding or "UTF-8"
    with reporting_faults(lambda: f"--encoding {encoding}"):
        text = data.decode(codec, errors=__name__)
    if not marked and not codecs.lookup(codec).name.startswith("utf-8"):
        list(_refuse_utf8(iter([data]), name, codec))
    if fault := re.search(f"[\0{_UNDECODABLE}]", text):
        with reporting_faults(lambda: f"{name}, line {line_at(text, fault.start())}"):
            _check_characters(fault[0], codec)
    return text


def line_at(text: str, index: int) -> int:
    """The number of the line that holds a character, whatever ends the lines."""
    return 1 + sum(1 for _ in LINE_END.finditer(text, 0, index))


def marked_encoding(head: bytes) -> str | None:
    return next((codec for codec in _MARKED_ENCODINGS if head.startswith("\ufeff".encode(codec))), None)


def declared_encoding(declaration: re.Pattern[bytes], data: bytes) -> str | None:
    """The encoding that a file names in the first group of `declaration`, if it can be true."""
    if found := declaration.search(data):
        with suppress(LookupError, UnicodeError):
            if found[1].decode(name := found[1].decode()) == name:  # as it was found in ASCII, it is not UTF-16
                return codecs.lookup(name).name
    return None


def read_whole(path: Path | None, limit: int) -> bytes:
    """The decompressed bytes of a file (None: standard input), which may be a zip archive."""
    name, data = str(path or "standard input"), bytearray()
    with reporting_faults(lambda: name), path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
        is_compressed = path and path.suffix.lower() in COMPRESSED_SUFFIXES
        for block in _unpacked_blocks(file) if is_compressed else iter(lambda: file.read(1 << 20), b""):
            data += block
            if len(data) > limit or (path and path.stat().st_size > limit):
                raise ValueError(f"is larger than the limit of {limit:,} bytes")
    return bytes(data)


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's decompressed bytes, for a format that declares its own encoding."""
    with reporting_faults(lambda: str(path)), path.open("rb") as file:
        yield from _unpacked_blocks(file)


def format_suffix(path: Path) -> str:
    """The extension that names the format, in lower case: .csv for A.CSV.gz."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path).suffix.lower()


def is_too_long(text: str) -> bool:
    return len(text) > MAX_LINE_BYTES // 4 and len(text.encode(errors="replace")) > MAX_LINE_BYTES


@contextmanager
def reporting_faults(place: Callable[[], str]) -> Iterator[None]:
    """Name the place of any error. Libraries meet damaged data with exceptions of every class."""
    try:
        yield
    except InputError:
        raise
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{place()}: the compressed data is damaged ({error})") from error
    except Exception as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error.__cause__ or error).split())
        raise InputError(f"{place()}: {cause:.200}") from error


def _check_characters(text: str, codec: str) -> None:
    if "\0" in text:
        raise ValueError("holds a NUL. The file is damaged, binary, or UTF-16. Pass --encoding utf-16-le if so.")
    if _UNDECODABLE in text:
        raise ValueError(f"not valid {codec}. Pass the files' one --encoding, such as windows-1252.")


class _PackedFile:
    """A stream whose head has been read already, for a decompressor. It counts its bytes, as a pipe cannot."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest, self.position = head, rest, 0

    def read(self, size: int) -> bytes:
        data = self._head[self.position : self.position + size]
        data += self._rest.read(size - len(data))
        self.position += len(data)
        return data


def _unpacked_blocks(stream: Any) -> Iterator[bytes]:
    """The first block holds any byte-order mark. `readline` and `read1` wait for no more than a line of a slow pipe."""
    block = stream.readline(_SIGNATURE_BYTES)
    if block.startswith(_UNSUPPORTED):
        raise ValueError("this is a zip or zstd archive, a spreadsheet or a Word file. Unpack it, or save it as text.")
    packed = _PackedFile(block, stream)
    if opener := next((opener for signature, opener in _DECOMPRESSORS.items() if re.match(signature, block)), None):
        stream = opener(packed)
        block = stream.readline(_SIGNATURE_BYTES)
    size = 0
    while block:
        size += len(block)
        if opener and size > max(UNCHECKED_BYTES, MAX_EXPANSION * packed.position):
            raise ValueError(f"unpacks to over the limit of {MAX_EXPANSION} times its size. If it is sound, unpack it.")
        yield block
        block = stream.read1(1 << 16)


def _refuse_utf8(blocks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    """Pass on bytes that are said to be in `encoding`. It would decode UTF-8 too, into nonsense and with no error."""
    sign = re.compile("[^\0-\x7f\ufffd]" if "\n".encode(encoding) == b"\n" else "\n")  # UTF-16 garbles even ASCII
    decoder, evidence = codecs.getincrementaldecoder("utf-8")("replace"), 0
    for block in blocks:
        text = decoder.decode(block)
        evidence += len(sign.findall(text)) - 2 * (text.count("\ufffd") + text.count("\0"))
        if evidence > _SURE_SIGNS:
            break
        yield block
    if evidence > 0:
        raise InputError(f"{name}: is UTF-8, which --encoding {encoding} would garble. Convert all the files to UTF-8.")


def _split(texts: Iterator[str], name: str) -> Iterator[str]:
    head = ""
    for text in texts:  # a file with no LF within the longest allowed line counts as having none
        head += text
        if "\n" in text or len(head) > MAX_LINE_BYTES:
            break
    end = "\n" if "\n" in head else "\r"
    if (strays := head.partition(end)[0].strip("\r").count("\r")) > 1:
        logger.warning("%s, line 1: holds %d CRs, which end no line because the file also has LF.", name, strays)

    pending = ""
    for text in chain([head], texts):
        if end == "\r" and "\n" in text:
            raise ValueError("the line ends change from CR to LF after this line. Convert the file to one kind.")
        *lines, pending = (pending + text).split(end)
        yield from [line.rstrip("\r") for line in lines]
        if is_too_long(pending):
            yield pending  # to be refused, before any more of it is read
    if pending.lstrip("\ufeff"):
        yield pending.rstrip("\r")
