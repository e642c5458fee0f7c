"""Building a folder out of sight, so that it appears whole or not at all."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import writing


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden folder that becomes `out` on success. On failure nothing is left, not even new parents.

    Its name is fixed, so that the next attempt reclaims the space which a killed one left behind. A failed
    write to anything in it is reported as one to `out`.
    """
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists already and is never overwritten. Remove it, or choose another --out.")
    target = out.resolve()
    if target == Path.cwd() or os.path.ismount(target):
        raise InputError(f"{out}: the working folder or a mount point cannot be replaced. Name a folder inside it.")
    new_parents = [parent for parent in target.parents if not parent.exists()]
    partial = target.with_name(f".{target.name}.partial")
    with writing(out), _locked(partial, out):
        try:
            folder = partial / "unfinished"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            yield folder
            for path in [*folder.rglob("*"), folder]:
                with _descriptor(path) as descriptor:
                    os.fsync(descriptor)
            folder.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
            for parent in new_parents:
                with suppress(OSError):  # not empty
                    parent.rmdir()


@contextmanager
def _locked(partial: Path, out: Path) -> Iterator[None]:
    partial.mkdir(parents=True, exist_ok=True)
    with _descriptor(partial) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"{out}: another process is preparing it") from error
        except OSError:
            pass  # some network file systems have no locks
        yield


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
