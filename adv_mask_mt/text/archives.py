"""Taking text files out of a tar or zip archive."""

import posixpath
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import UNCHECKED_BYTES, read_stream, reporting_faults

MAX_MEMBERS = 20_000
MAX_ARCHIVE_BYTES = 16 << 30  # unpacked
MAX_ARCHIVE_EXPANSION = 100


def unpack(archive: Path, names: Sequence[str], folder: Path) -> dict[str, Path]:
    """Copy the members whose paths end in `names` into `folder`, and return where each went.

    They pass through the reader, so a fault is reported by member and line before it can fill the disk.
    """
    endings = tuple(f"/{name}" for name in names)
    files: dict[str, Path] = {}
    for member, lines in read_members(archive, lambda member: f"/{member}".endswith(endings)):
        name = next(name for name in names if f"/{member}".endswith(f"/{name}"))
        if name in files:
            raise InputError(f"{archive}: holds more than one {name}")
        files[name] = folder / PurePosixPath(name).name
        with files[name].open("w", encoding="utf-8", newline="\n") as copy:
            copy.writelines(f"{line}\n" for line in lines)
    if missing := [name for name in names if name not in files]:
        raise InputError(f"{archive}: has no {missing[0]}. If the corpus has several archives, pass their folder.")
    return files


def read_members(
    archive: Path, wanted: Callable[[str], bool], encoding: str | None = None
) -> Iterator[tuple[str, Iterator[str]]]:
    """Yield the path and the lines of each wanted member. Read its lines before asking for the next member."""
    with reporting_faults(lambda: f"{archive}: damaged, or not a tar or zip archive"):
        for member, open_member in _members(archive):
            if wanted(member):
                with open_member() as stream:
                    yield member, read_stream(stream, f"{archive}: {member}", encoding)


def check_size(archive: Path | str, packed: int, members: int, size: int, max_size: int = MAX_ARCHIVE_BYTES) -> None:
    """Refuse an archive by the sizes that it declares. zipfile and tarfile never unpack more than those."""
    if members > MAX_MEMBERS:
        raise InputError(f"{archive}: holds more than the limit of {MAX_MEMBERS:,} files")
    if size > max_size:
        raise InputError(f"{archive}: unpacks to more than the limit of {max_size:,} bytes")
    if size > max(UNCHECKED_BYTES, MAX_ARCHIVE_EXPANSION * packed):
        raise InputError(f"{archive}: unpacks to more than the limit of {MAX_ARCHIVE_EXPANSION} times its size")


def _members(archive: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The path of each regular file, and a function that opens it."""
    with archive.open("rb") as file:
        is_zip, packed = file.read(2) == b"PK", archive.stat().st_size
    if is_zip:
        with zipfile.ZipFile(archive) as zip_file:
            check_size(archive, packed, len(zip_file.infolist()), sum(info.file_size for info in zip_file.infolist()))
            for name in zip_file.namelist():
                _require_inside(archive, name, name)
                yield name, partial(zip_file.open, name)
        return
    with tarfile.open(archive) as tar:
        size = 0
        for number, member in enumerate(tar, 1):
            size += member.size
            check_size(archive, packed, number, size)
            _require_inside(archive, member.name, member.name)
            if member.issym():
                _require_inside(archive, member.name, posixpath.join(posixpath.dirname(member.name), member.linkname))
            elif member.islnk():
                _require_inside(archive, member.name, member.linkname)
            elif member.isfile():
                yield member.name, partial(tar.extractfile, member)


def _require_inside(archive: Path, member: str, path: str) -> None:
    if posixpath.normpath(path.replace("\\", "/")).partition("/")[0] in ("", ".."):
        raise InputError(f"{archive}: refused, because its member {member} points outside the archive's folder")
