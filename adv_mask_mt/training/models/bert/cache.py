"""A store of bytes on disk, with a limit on its size, that several processes can share."""

import logging
import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

logger = logging.getLogger(__name__)

CACHE_FILE = "bert-states.sqlite"
RESERVE = 2 * 10**9  # bytes of the disk that are left for checkpoints
_PAGE, _MOST_PAGES = 4096, 2**30


class DiskCache:
    """Any fault only loses entries. SQLite undoes a write that was cut short, and each value has a checksum.

    A full cache keeps what it has. Training reads its data in cycles, so whatever was evicted would be missed.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.path = folder / CACHE_FILE
        self.pages = min(max(1, max_bytes // _PAGE), _MOST_PAGES)
        self._warned = False

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are stored and undamaged."""
        found = {}
        with suppress(sqlite3.Error), self._transaction("DEFERRED") as database:  # the next write reports it
            for key in keys:
                for value, checksum in database.execute("SELECT value, checksum FROM entries WHERE key = ?", [key]):
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[key] = value
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        """Store all of `values`, or none."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self.path.parent).free < RESERVE + sum(map(len, values.values())):
                raise OSError("the disk is nearly full")
            with self._transaction("IMMEDIATE") as database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, checksum INT, value BLOB)")
                rows = [(key, _checksum(key, value), value) for key, value in values.items()]
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            if not self._warned:
                logger.warning(
                    f"{self.path} takes no more of BERT's states ({error}), so the rest are computed at each use. "
                    "That changes no result. Raise --bert-cache-gb if it is full, or delete it if it is damaged."
                )
            self._warned = True

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        """Each has its own connection, so that the file may be deleted at any time."""
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database, database:
            database.executescript(
                f"PRAGMA page_size = {_PAGE}; PRAGMA max_page_count = {self.pages}; PRAGMA synchronous = OFF"
            )
            database.execute(f"BEGIN {kind}")
            yield database


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
