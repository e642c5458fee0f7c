"""Tuning glibc's malloc. By default it returns large blocks to the kernel, and each step faults them in again."""

import ctypes
import functools
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_USERS_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_MAX_", "MALLOC_TOP_PAD_")


@functools.cache
def keep_freed_memory() -> bool:
    """Have glibc reuse large blocks, unless the user has tuned it. Return whether anything was set."""
    tuned = any(name in os.environ for name in _USERS_SETTINGS) or "glibc.malloc" in os.getenv("GLIBC_TUNABLES", "")
    if tuned or platform.libc_ver()[0] != "glibc":
        return False
    mallopt = ctypes.CDLL(None).mallopt
    raised = mallopt(_M_MMAP_THRESHOLD, 2**30) or mallopt(_M_MMAP_THRESHOLD, 2**25)  # older glibc stops at the second
    return bool(raised and mallopt(_M_TRIM_THRESHOLD, 2**30))
