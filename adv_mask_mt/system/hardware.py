"""Counting cores and GPUs, and keeping memory in check. Importing this module does not import torch."""

import ctypes
import gc
import logging
import os
import platform

logger = logging.getLogger(__name__)

# With `--cpu`, fairseq still puts the gradient's norm on any GPU that it can see. This environment hides them all.
NO_GPUS = {"CUDA_VISIBLE_DEVICES": ""}
_KEPT_KERNELS = 64
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_USERS_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_MAX_", "MALLOC_TOP_PAD_")


def count_cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count_gpus() -> int:
    """The GPUs that torch can use. `device_count` alone also counts those whose driver is too old."""
    import torch

    count = torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        logger.warning(f"warning: torch {torch.__version__} cannot use this GPU's driver, so training uses the CPU")
        return 0
    return count


def limit_cpu_kernel_caches() -> None:
    """oneDNN compiles a bfloat16 product or a convolution anew for each shape, and nearly every batch has new shapes.

    It and torch each keep 1,024 of those kernels, which can fill gigabytes. Both read their limit at its first use.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(_KEPT_KERNELS))


def return_freed_memory() -> None:
    """glibc keeps the blocks of a model's matrices once they are freed: gigabytes, which another process may need."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def keep_freed_memory() -> None:
    """Unless the user has tuned glibc, have it reuse large blocks. Each step would fault them in again."""
    tuned = any(name in os.environ for name in _USERS_SETTINGS) or "glibc.malloc" in os.getenv("GLIBC_TUNABLES", "")
    if not tuned and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        if mallopt(_M_MMAP_THRESHOLD, 2**30) or mallopt(_M_MMAP_THRESHOLD, 2**25):  # older glibc stops at the second
            mallopt(_M_TRIM_THRESHOLD, 2**30)
