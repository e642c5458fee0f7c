"""The one reader of text files. It decompresses, decodes and splits lines, and changes no text."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError

logger = logging.getLogger(__name__)

MAX_LINE_BYTES = 1 << 20
MAX_EXPANSION = 500  # of a compressed file. Real text shrinks to a tenth at best.
UNCHECKED_BYTES = 4 << 20  # up to this much, unpacked, may have been compressed by any factor
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")

_BLOCK_BYTES = 1 << 16
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    # bzip2's own signature is printable, so that of its first block (or of its end) has to follow.
    **{b"BZh%d%b" % (level, block): bz2.open for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")},
}
_UNSUPPORTED = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\x28\xb5\x2f\xfd": "a zstd file",
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file",
}
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeError)
_BYTE_ORDER_MARKS = {  # UTF-32 comes first because its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}

# Undecodable bytes become a lone surrogate, which no valid text holds, so that they can be reported by line.
_UNDECODABLE = "\udfff"
_MARK_ERRORS = "adv_mask_mt.mark"
codecs.register_error(_MARK_ERRORS, lambda error: (_UNDECODABLE, error.end))


def read_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of a file (None: standard input) without their line ends, each as soon as it has arrived.

    gzip, bzip2 and xz are recognised by content. A byte-order mark decides the encoding and is removed. Otherwise
    the text is UTF-8, and `encoding` names the encoding of a file that is not.

    Where a file has LF, only LF ends a line: CRs just before it are removed, and any other CR stays in the line.
    In a file with no LF, CR ends a line. Every line is yielded, trailing blank ones too: "a", "a\\n" and "a\\r\\n"
    give ["a"], "a\\n\\n" gives ["a", ""], and an empty file gives nothing.

    Raises InputError, naming the file and the line, for undecodable bytes, NUL, a line of more than
    MAX_LINE_BYTES and a damaged compressed file. The lines before the fault are yielded first.
    """
    if path is None:
        yield from read_stream(sys.stdin.buffer, "standard input", encoding)
        return
    with _open(path) as file:
        yield from read_stream(file, str(path), encoding)


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's decompressed bytes, for a format that declares its own encoding."""
    with _open(path) as file:
        try:
            yield from _decompress(_blocks(file))
        except _Fault as fault:
            raise InputError(f"{path}: {fault}") from None
        except _READ_ERRORS as error:
            raise InputError(f"{path}: damaged or unreadable ({error})") from error


def format_suffix(path: Path) -> str:
    """The extension that names the format, in lower case: .csv for A.CSV.gz."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path).suffix.lower()


def read_stream(stream: Any, name: str, encoding: str | None = None) -> Iterator[str]:
    """`read_lines` for an open, buffered binary stream, which messages call `name`."""
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError) as error:
            raise InputError(f"--encoding {encoding}: no such text encoding") from error
    number = 0
    try:
        for line in _split(_decode(_decompress(_blocks(stream)), name, encoding), name):
            if "\0" in line:
                raise _Fault("holds a NUL byte. The file is damaged, binary, or UTF-16 (pass --encoding utf-16-le).")
            if _UNDECODABLE in line:
                raise _Fault(
                    f"not valid {encoding or 'UTF-8'}. Name the file's encoding with --encoding "
                    "(windows-1252 is the usual one for Western European text)."
                )
            _check_length(line)
            number += 1
            yield line.lstrip("\ufeff")  # on any line, since `cat` leaves the marks of the files that it joins
    except _Fault as fault:
        raise InputError(f"{name}, line {number + 1}: {fault}") from None
    except _READ_ERRORS as error:
        raise InputError(f"{name}, line {number + 1}: damaged or unreadable ({error})") from error


class _Fault(Exception):
    """What is wrong with the next line. `read_stream` adds where."""


class _BlockFile(io.RawIOBase):
    """Blocks of bytes as the file that the decompressors want."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = b""
        self.delivered = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or next(self._blocks, b"")
        size = min(len(block), len(buffer))
        buffer[:size], self._rest = block[:size], block[size:]
        self.delivered += size
        return size


def _open(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _blocks(stream: Any) -> Iterator[bytes]:
    """`read1` returns what has arrived, where `read` would wait for a slow pipe to fill the block."""
    while block := stream.read1(_BLOCK_BYTES):
        yield block


def _sniff(blocks: Iterator[bytes], signatures: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first signature that the data starts with (or b""), and all of the data. Waits for no spare byte."""
    signatures, head = list(signatures), b""
    for block in blocks:
        head += block
        if not any(signature.startswith(head) for signature in signatures):
            break
    return next(filter(head.startswith, signatures), b""), chain([head], blocks)


def _decompress(blocks: Iterator[bytes]) -> Iterator[bytes]:
    signature, blocks = _sniff(blocks, [*_DECOMPRESSORS, *_UNSUPPORTED])
    if signature in _UNSUPPORTED:
        raise _Fault(f"this is {_UNSUPPORTED[signature]}. Unpack it, or save it as text.")
    if not signature:
        yield from blocks
        return
    packed, size = _BlockFile(blocks), 0
    for block in _blocks(_DECOMPRESSORS[signature](io.BufferedReader(packed))):
        size += len(block)
        if size > max(UNCHECKED_BYTES, MAX_EXPANSION * packed.delivered):
            raise _Fault(f"unpacks to over the limit of {MAX_EXPANSION} times its size. If it is sound, unpack it.")
        yield block


def _decode(blocks: Iterator[bytes], name: str, encoding: str | None) -> Iterator[str]:
    mark, blocks = _sniff(blocks, _BYTE_ORDER_MARKS)
    codec = codecs.lookup(_BYTE_ORDER_MARKS.get(mark) or encoding or "utf-8")
    decoder = codec.incrementaldecoder(_MARK_ERRORS)
    # One --encoding covers several files, and a legacy code page would turn a UTF-8 one into nonsense in silence.
    undecided = not codec.name.startswith("utf")
    for block in blocks:
        if undecided and not block.isascii():
            undecided = False
            while block[-1] >= 0x80 and len(block) < 2 * _BLOCK_BYTES and (more := next(blocks, b"")):
                block += more  # do not judge half a character
            as_utf8 = codecs.getincrementaldecoder("utf-8")(_MARK_ERRORS).decode(block)
            if _UNDECODABLE not in as_utf8 and not as_utf8.isascii():
                logger.info("%s is UTF-8, so --encoding %s is not applied to it.", name, encoding)
                decoder = codecs.getincrementaldecoder("utf-8")(_MARK_ERRORS)
        yield decoder.decode(block)
    yield decoder.decode(b"", final=True)


def _split(texts: Iterator[str], name: str) -> Iterator[str]:
    head = ""
    for text in texts:  # a file with no LF within the longest allowed line counts as having none
        head += text
        if "\n" in text or len(head) > MAX_LINE_BYTES:
            break
    end = "\n" if "\n" in head else "\r"
    if end == "\n" and (strays := head.partition("\n")[0].strip("\r").count("\r")) > 1:
        logger.warning("%s, line 1: holds %d CRs, which end no line because the file also has LF.", name, strays)

    pending = ""
    for text in chain([head], texts):
        if end == "\r" and "\n" in text:
            raise _Fault("the line ends change from CR to LF after this line. Convert the file to one kind.")
        *lines, pending = (pending + text).split(end)
        for line in lines:
            yield line.rstrip("\r")
        _check_length(pending)
    if pending.lstrip("\ufeff"):
        yield pending.rstrip("\r")


def _check_length(line: str) -> None:
    if len(line) > MAX_LINE_BYTES // 4 and len(line.encode(errors="replace")) > MAX_LINE_BYTES:
        raise _Fault(f"longer than the limit of {MAX_LINE_BYTES:,} bytes. The text must have one sentence a line.")
