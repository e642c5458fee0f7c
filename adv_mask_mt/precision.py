"""Mixed precision. fairseq's `--bf16` implies a TPU, and its `--amp` does nothing on a CPU."""

import torch


def cpu_has_bf16() -> bool:
    """Without these instructions bfloat16 products are emulated, and slower than float32."""
    return torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, cpu_bf16: str, amp: bool = False) -> torch.autocast:
    if device.type != "cpu":
        return torch.autocast("cuda", enabled=amp)
    enabled = cpu_bf16 == "always" or (cpu_bf16 == "auto" and cpu_has_bf16())
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled)
