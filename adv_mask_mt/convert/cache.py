"""A run's weights as converted for CTranslate2, kept in the run so that the next `translate` needs no torch.

The cache is one file, which is replaced atomically, so a reader needs no lock. Any fault in it only costs a conversion.
"""

import hashlib
import json
import zipfile
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from adv_mask_mt import __version__
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import Export, ModelFolder
from adv_mask_mt.system.formats import validated
from adv_mask_mt.system.storage import atomic_file, lock_folder

CACHE_FILE = Path("cache", "ctranslate2.zip")
RECORD = "record.json"


class Converted(NamedTuple):
    export: Export
    description: str
    files: dict[str, bytes]  # of CTranslate2's model folder


class Cache:
    """Make one before reading the checkpoints: if training then replaces one, what is stored will match no key."""

    def __init__(self, run: ModelFolder) -> None:
        self.checkpoints = run.checkpoints
        self.path = run.checkpoints.parent / CACHE_FILE
        key: list[object] = [__version__, version("ctranslate2"), run.decoding.average_last, run.chosen]
        for path in sorted(run.checkpoints.glob("*.pt")):
            with suppress(FileNotFoundError):  # training removes old ones
                key.append((path.name, (status := path.stat()).st_size, status.st_mtime_ns))
        key += [(each, run.vocabulary.path(each).read_bytes()) for each in run.vocabulary.languages]
        self.key = hashlib.sha256(ascii(key).encode()).hexdigest()

    def read(self) -> Converted | None:
        with suppress(Exception), zipfile.ZipFile(self.path) as archive:  # a damaged file fails in any number of ways
            record = json.loads(archive.read(RECORD))
            if record["key"] == self.key:
                files = {name: archive.read(name) for name in archive.namelist() if name != RECORD}
                description = record["description"].replace(record["folder"], str(self.checkpoints))
                return Converted(validated(Export, record["export"], self.path), description, files)
        return None

    def write(self, converted: Converted) -> None:
        """Does nothing if the run is read-only, the disk is full, or another process is writing the cache."""
        if self.path.parent.is_symlink():  # it could lead out of a run that came from someone else
            return
        export, folder = asdict(converted.export), str(self.checkpoints)
        record = {"key": self.key, "folder": folder, "description": converted.description, "export": export}
        with (
            suppress(OSError, InputError),
            lock_folder(self.path.parent),
            atomic_file(self.path) as file,
            zipfile.ZipFile(file, "w") as archive,
        ):
            for name, content in {RECORD: json.dumps(record).encode(), **converted.files}.items():
                archive.writestr(name, content)
