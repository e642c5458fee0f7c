"""Building a folder under a hidden name and renaming it at the end, so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.storage import lock_folder, writing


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
    folder = partial / "unfinished"
    try:
        with writing(out), lock_folder(partial, f"{out}: another process is preparing it"):
            try:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                yield folder
                for path in [*folder.rglob("*"), folder]:
                    _sync(path)
                folder.rename(target)
            finally:
                shutil.rmtree(folder, ignore_errors=True)  # first, while the lock file still keeps others out
                shutil.rmtree(partial, ignore_errors=True)
    finally:
        for parent in [partial, *new_parents]:  # on NFS, `partial` is not empty until its lock file is closed
            with suppress(OSError):  # not empty
                parent.rmdir()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
