"""Counting GPUs and hiding them. Importing this module does not import torch."""

import logging

logger = logging.getLogger(__name__)

# With `--cpu`, fairseq still puts the gradient's norm on any GPU that it can see. This environment hides them all.
NO_GPUS = {"CUDA_VISIBLE_DEVICES": ""}


def count_gpus() -> int:
    """The GPUs that torch can use. `device_count` alone also counts those whose driver is too old."""
    import torch

    count = torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        logger.warning(f"warning: torch {torch.__version__} cannot use this GPU's driver, so training uses the CPU")
        return 0
    return count
