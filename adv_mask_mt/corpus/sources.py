"""Getting a named corpus's files: from its makers, from a mirror, or from a folder or an archive on this machine."""

import logging
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import WriteError, writing
from adv_mask_mt.text.archives import unpack

logger = logging.getLogger(__name__)

CACHE_VARIABLE = "ADV_MASK_MT_CACHE"


@dataclass(frozen=True)
class Download:
    """One file that the makers of a corpus publish."""

    url: str
    checksum: str | None  # "ALGORITHM:HEX"
    members: tuple[str, ...] = ()  # what is needed from it, if it is an archive

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Sources:
    """Where to look instead of the makers' addresses, and which checksums to expect instead of the known ones."""

    location: str | None  # a folder, an archive, or the address of a folder that mirrors the downloads
    checksums: Mapping[str, str]  # by file name

    def fetch(self, corpus: str, downloads: Sequence[Download], scratch: Path) -> dict[str, Path]:
        """Return the path of each needed file by its name. Archives are unpacked into `scratch`."""
        names = [download.name for download in downloads]
        if unknown := self.checksums.keys() - set(names):
            raise InputError(f"--checksum {min(unknown)}: the downloads of {corpus} are {', '.join(names)}")
        local = Path(self.location) if self.location and not self.location.startswith(("http://", "https://")) else None
        if local and not local.exists():
            raise InputError(f"{local}: no such folder or archive")
        if local and not local.is_dir():
            if local.name in names:
                self._verify(local, downloads[names.index(local.name)])
            return unpack(local, [name for each in downloads for name in each.members or [each.name]], scratch)

        files: dict[str, Path] = {}
        for download in downloads:
            path = _search(local, download.name) if local else self._download(download, corpus)
            if local and path:
                self._verify(path, download)
            if path:
                files |= unpack(path, download.members, scratch) if download.members else {download.name: path}
            elif local:
                files |= {name: _unpacked(local, name, download) for name in download.members or [download.name]}
        return files

    def _download(self, download: Download, corpus: str) -> Path:
        import pooch  # slow to import, and most preparations download nothing

        cache = Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("adv_mask_mt")) / corpus
        url = f"{self.location.rstrip('/')}/{download.name}" if self.location else download.url
        checksum = self.checksums.get(download.name, download.checksum)
        pooch.get_logger().setLevel(logging.WARNING)
        logger.info("Fetching %s (cached in %s).", url, cache)
        if checksum is None:
            logger.warning("No checksum is known for %s, so it is not verified.", download.name)
        try:
            # pooch names a cached file by its address, so a mirror's copy never stands in for the original.
            downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 16, timeout=60)
            with writing(cache):
                return Path(pooch.retrieve(url, checksum, path=cache, downloader=downloader))
        except WriteError as error:
            raise InputError(f"{error}. Make room, or set {CACHE_VARIABLE} to another folder.") from error
        except OSError as error:
            raise InputError(
                f"{url}: download failed ({error}). Get the file another way, and pass its folder with --from."
            ) from error
        except ValueError as error:
            raise InputError(
                f"{url}: does not have the checksum {checksum}. Try again, or pass a copy that you trust with --from. "
                f"If its makers have changed the file, pass --checksum {download.name}=sha256:HEX."
            ) from error

    def _verify(self, path: Path, download: Download) -> None:
        """A local file's mismatch is an error if the user gave the checksum, and otherwise a warning."""
        import pooch

        checksum = self.checksums.get(download.name, download.checksum)
        if not checksum or pooch.hashes.hash_matches(str(path), checksum):
            return
        if download.name in self.checksums:
            raise InputError(f"{path}: does not have the checksum {checksum}")
        logger.warning("%s differs from the published file, so scores may not compare with published ones.", path)


def _unpacked(folder: Path, name: str, download: Download) -> Path:
    if not (path := _search(folder, name.removesuffix(".gz"))):
        raise InputError(f"{folder}: has no {name}. It comes from {download.url}")
    return path


def _search(folder: Path, name: str) -> Path | None:
    """The file `name` anywhere under `folder`: at that relative path if there is one, else by its last part alone."""
    found = sorted(path for path in folder.rglob(PurePosixPath(name).name) if path.is_file())
    found = [path for path in found if path.match(name)] or found
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0]} and {found[1]}. Pass a folder with only one of them.")
    return found[0] if found else None
