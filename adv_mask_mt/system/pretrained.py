"""Loading and saving a Hugging Face text encoder. This module imports transformers only when one is loaded."""

import os
import re
from pathlib import Path
from typing import Any


def load_encoder(name: str, weights: bool = True, local_files_only: bool = False) -> tuple[Any, Any]:
    """Return the model and the tokeniser of a folder or a name on the hub. None of its code is run.

    Without `weights`, the model's are random. The errors of the hub and of the file formats have no common class.
    """
    import torch
    import transformers

    transformers.logging.set_verbosity_error()  # it would list the weights of the pre-training head as unused
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": local_files_only}
    config = transformers.AutoConfig.from_pretrained(name, **safely)
    if config.is_encoder_decoder:
        raise ValueError("it is an encoder-decoder")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
    if set(tokenizer.get_vocab()) <= set(tokenizer.all_special_tokens):
        raise ValueError("it has no tokeniser")
    if not weights:
        return transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False), tokenizer
    model, report = transformers.AutoModel.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **safely
    )
    if absent := [*filter(is_used, report["missing_keys"])]:  # transformers would make them up
        raise ValueError(f"its files lack {len(absent)} of its weights, such as {min(absent)}")
    return model, tokenizer


def is_used(weight: str) -> bool:
    """The pooler comes after the last layer. Many models are saved without one."""
    return "pooler" not in weight


def cause_of(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def save_pretrained(folder: Path, model: Any, tokenizer: Any) -> None:
    """`model` may be only its configuration."""
    tokenizer.chat_template = None  # older transformers takes the names of templates for paths
    try:
        for part in (model, tokenizer):
            part.save_pretrained(folder)
    except Exception as error:  # safetensors and tokenizers put the number of a failed write in their own errors
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
        raise
    for path in folder.glob("*.safetensors"):  # written for their owner alone
        path.chmod((folder / "config.json").stat().st_mode)
