"""Mixed precision. fairseq's `--bf16` implies a TPU, and its `--amp` does nothing on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def cpu_has_bf16() -> bool:
    """True if the CPU has AVX512-BF16. Without it, bfloat16 products are emulated, and slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, cpu_bf16: str, amp: bool = False) -> torch.autocast:
    if device.type != "cpu":
        return torch.autocast("cuda", enabled=amp)
    enabled = cpu_bf16 == "always" or (cpu_bf16 == "auto" and cpu_has_bf16())
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled)


def avoid_cudnn_attention() -> None:
    """In half precision torch may prefer cuDNN's attention, which plans anew for each shape of batch."""
    torch.backends.cuda.enable_cudnn_sdp(False)


@contextmanager
def float32_partial_sums() -> Iterator[None]:
    """Make cuBLAS accumulate float16 matrix products in float32, inside the `with` block."""
    settings = torch.backends.cuda.matmul
    before, settings.allow_fp16_reduced_precision_reduction = settings.allow_fp16_reduced_precision_reduction, False
    try:
        yield
    finally:
        settings.allow_fp16_reduced_precision_reduction = before
