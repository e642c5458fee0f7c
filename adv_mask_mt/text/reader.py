"""The one reader of text files. It decompresses, decodes and splits lines, and changes no text."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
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
_SURE_SIGNS = 20  # of UTF-8. Other text may show a few by chance.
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
    the text is in `encoding`, or else UTF-8.

    Where a file has LF, only LF ends a line: CRs just before it are removed, and any other CR stays in the line.
    In a file with no LF, CR ends a line. Every line is yielded, trailing blank ones too: "a", "a\\n" and "a\\r\\n"
    give ["a"], "a\\n\\n" gives ["a", ""], and an empty file gives nothing.

    Raises InputError for undecodable bytes, NUL, a line of more than MAX_LINE_BYTES, a damaged compressed file, and
    UTF-8 that `encoding` would garble. The lines before the fault are yielded first.
    """
    with _open(path) if path else nullcontext(sys.stdin.buffer) as file:
        yield from read_stream(file, str(path or "standard input"), encoding)


def read_blocks(path: Path) -> Iterator[bytes]:
    """Yield a file's decompressed bytes, for a format that declares its own encoding."""
    with _open(path) as file, _reporting_faults(lambda: str(path)):
        yield from _decompress(_blocks(file))


def format_suffix(path: Path) -> str:
    """The extension that names the format, in lower case: .csv for A.CSV.gz."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path).suffix.lower()


def is_too_long(text: str) -> bool:
    return len(text) > MAX_LINE_BYTES // 4 and len(text.encode(errors="replace")) > MAX_LINE_BYTES


def read_stream(stream: Any, name: str, encoding: str | None = None) -> Iterator[str]:
    """`read_lines` for an open, buffered binary stream, which messages call `name`."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise InputError(f"--encoding {encoding}: no such text encoding") from error
    number = 1
    with _reporting_faults(lambda: f"{name}, line {number}"):
        mark, blocks = _sniff(_decompress(_blocks(stream)), _BYTE_ORDER_MARKS)
        codec = _BYTE_ORDER_MARKS.get(mark) or encoding or "UTF-8"
        if not mark and not codecs.lookup(codec).name.startswith("utf-8"):
            blocks = _refuse_utf8(blocks, name, codec)
        for line in _split(codecs.iterdecode(blocks, codec, _MARK_ERRORS), name):
            if is_too_long(line):
                raise _Fault(f"longer than the limit of {MAX_LINE_BYTES:,} bytes. Give one sentence a line.")
            if "\0" in line:
                raise _Fault("holds a NUL byte. The file is damaged, binary, or UTF-16 (pass --encoding utf-16-le).")
            if _UNDECODABLE in line:
                raise _Fault(
                    f"not valid {codec}. Name the one encoding of the command's files with --encoding "
                    "(windows-1252 is the usual one for Western European text)."
                )
            yield line.lstrip("\ufeff")  # on any line, since `cat` leaves the marks of the files that it joins
            number += 1


class _Fault(Exception):
    """What is wrong with the next line. `_reporting_faults` adds where."""


@contextmanager
def _reporting_faults(place: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except _Fault as fault:
        raise InputError(f"{place()}: {fault}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeError) as error:
        raise InputError(f"{place()}: damaged or unreadable ({error})") from error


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


def _refuse_utf8(blocks: Iterator[bytes], name: str, encoding: str) -> Iterator[bytes]:
    """Pass on bytes that are said to be in `encoding`. It would decode UTF-8 too, into nonsense and with no error."""
    sign = re.compile("[^\0-\x7f\ufffd]" if "\n".encode(encoding) == b"\n" else "\n")  # UTF-16 garbles even ASCII
    decoder, signs, faults = codecs.getincrementaldecoder("utf-8")("replace"), 0, 0
    for block in blocks:
        text = decoder.decode(block)
        signs, faults = signs + len(sign.findall(text)), faults + text.count("\ufffd") + text.count("\0")
        if signs > 2 * faults + _SURE_SIGNS:
            break
        yield block
    if signs > 2 * faults:
        raise InputError(
            f"{name}: is UTF-8, which --encoding {encoding} would garble. The flag applies to every file with no "
            "byte-order mark, so convert the others to UTF-8 and leave it out."
        )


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
        if is_too_long(pending):
            yield pending  # to be refused, before any more of it is read
    if pending.lstrip("\ufeff"):
        yield pending.rstrip("\r")
