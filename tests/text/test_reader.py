import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import MAX_LINE_BYTES, read_lines, read_stream

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
characters = st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff") | st.sampled_from("\x0b\x0c\x1c\x85\u2028")
some_lines = st.lists(st.text(characters, max_size=12), max_size=6)
COMPRESSORS = [gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)]
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


class Trickle(io.BytesIO):
    """A pipe that delivers a few bytes at a time."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read1(self, size):
        return super().read1(min(size, self.step))


def read(data, encoding=None, step=1 << 20):
    return list(read_stream(Trickle(data, step), "FILE", encoding))


@seeded
@given(
    some_lines,
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.booleans(),
    st.sampled_from([None, *MARKED]),
    st.sampled_from([bytes, *COMPRESSORS]),
    st.integers(1, 40),
)
def test_lines_survive_every_way_of_saving_and_delivering_them(lines, end, final_end, marked, compress, step):
    content = "".join(line + end for line in lines)
    if lines and lines[-1] and not final_end:
        content = content.removesuffix(end)
    data = f"\ufeff{content}".encode(marked) if marked else content.encode()
    assert read(compress(data), step=step) == lines


@seeded
@given(st.lists(st.text(characters, min_size=1, max_size=5), min_size=2, max_size=4), st.integers(1, 9))
def test_a_stray_carriage_return_ends_no_line(parts, step):
    line = "\r".join(parts)
    assert read(f"{line}\nnext\n".encode(), step=step) == [line, "next"]


@seeded
@given(some_lines, st.sampled_from([b"\0", b"\xff", b"\xc3", b"\xed\xa0\x80"]), st.integers(1, 40))
def test_a_bad_byte_is_reported_on_its_line_after_the_good_lines(lines, bad, step):
    data = "".join(f"{line}\n" for line in lines).encode() + b"a" + bad + b"\nmore\n"
    seen = []
    with pytest.raises(InputError, match=f"FILE, line {len(lines) + 1}: "):
        seen.extend(read_stream(Trickle(data, step), "FILE"))
    assert seen == lines


@seeded
@given(st.sampled_from([b"", b"\x1f\x8b", b"BZh91AY&SY", b"\xfd7zXZ\0", codecs.BOM_UTF16]), st.binary(max_size=30))
def test_any_bytes_give_clean_lines_or_an_input_error(start, rest):
    try:
        lines = read(start + rest)
    except InputError as error:
        assert str(error).startswith("FILE, line ")
    else:
        assert not {*b"\0\n"} & {*"".join(lines).encode()}


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"", []),
        (b"\n", [""]),
        (b"a\n\n\n", ["a", "", ""]),
        (b"BZh9 is text\n", ["BZh9 is text"]),
        ("\ufeffa\n\ufeffb\n".encode(), ["a", "b"]),
        (gzip.compress(b"a\n", mtime=0) + gzip.compress(b"b\n", mtime=0), ["a", "b"]),
    ],
)
def test_edge_cases(data, lines):
    assert read(data) == lines


@pytest.mark.parametrize("step", [1, 100])
@pytest.mark.parametrize("saved_as", ["windows-1252", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_decides_or_else_the_named_encoding(saved_as, step):
    lines = ["Gruß…", "Grüße", "für"]  # the first is also valid UTF-8, by chance
    assert read("\n".join(lines).encode(saved_as), "windows-1252", step) == lines


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        *(
            ("gbk", "我们今天去学校。"),
            ("shift_jis", "犬が走る。"),
            ("iso2022_jp", "犬が走る。"),
            ("utf-16-be", "上です"),
        ),
        *(("cp866", "Собака бежит по траве."), ("cp874", "สุนัขวิ่งบนหญ้า"), ("cp1252", "plain"), ("utf8", "Grüße")),
    ],
)
def test_text_in_the_named_encoding_is_not_taken_for_utf8(encoding, line):
    assert read(f"{line}\n".encode(encoding) * 50, encoding) == [line] * 50


@pytest.mark.parametrize("step", [1, 100])
@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (b"plain\n" * 100 + "für".encode(), "cp1252"),
        (b"stray \xff\n" + "Grüße\n".encode() * 30, "latin-1"),
        ("Собака\n".encode(), "cp1251"),
        (b"plain\n", "utf-16-le"),
    ],
    ids=["late", "damaged", "Cyrillic", "ASCII"],
)
def test_utf8_is_refused_where_the_named_encoding_would_garble_it(data, encoding, step):
    with pytest.raises(InputError, match=f"FILE: .*--encoding {encoding}"):
        read(data, encoding, step)


def test_utf16_without_a_mark_is_refused_until_it_is_named():
    data = "Grüße\n".encode("utf-16-le")
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read(data)
    assert read(data, "utf-16-le") == ["Grüße"]


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        read(b"a\n", encoding)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_truncated_compressed_file_is_refused(compress):
    with pytest.raises(InputError, match="FILE, line "):
        read(compress(b"some text\n" * 100)[:-6])


def test_a_zip_archive_is_not_read_as_text():
    with pytest.raises(InputError, match="FILE, line 1:"):
        read(b"PK\x03\x04\x14")


def test_the_limit_counts_bytes():
    longest = "ä" * (MAX_LINE_BYTES // 2)
    assert read(f"a\n{longest}\n".encode()) == ["a", longest]
    with pytest.raises(InputError, match=f"FILE, line 2: .*{MAX_LINE_BYTES:,}"):
        read(f"a\n{longest}a\n".encode())


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_huge_compressed_line_is_refused_without_being_read(compress):
    member = compress(b"a" * MAX_LINE_BYTES)
    stream = io.BytesIO(member * 20_000)  # 20 GiB of text
    with pytest.raises(InputError, match=f"FILE, line 1: .*{MAX_LINE_BYTES:,}"):
        list(read_stream(stream, "FILE"))
    assert stream.tell() <= 1 << 18  # gzip reads 128 KiB ahead from Python 3.12


def test_a_large_file_of_carriage_returns_streams_but_may_not_change_to_line_feeds():
    data = (b"x" * 99 + b"\r") * 20_000
    assert len(read(data)) == 20_000
    with pytest.raises(InputError, match="FILE, line "):
        read(data + b"a\nb\n")


def test_a_line_from_a_pipe_arrives_before_the_pipe_closes(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, ThreadPoolExecutor() as pool, os.fdopen(writing, "wb", 0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = read_lines(None)
        for line in ["B", "", "second"]:
            pipe.write(f"{line}\n".encode())
            assert pool.submit(next, lines).result(timeout=10) == line


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.de: "):
        list(read_lines(tmp_path / "absent.de"))
