"""transformers' own model, built from a vocabulary's configuration and filled from a fairseq checkpoint."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.pretrained import TRANSFORMERS_FOLDER
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.pretrained import cause_of

MODEL_TYPES = ("m2m_100", "marian", "mbart", "t5")  # NLLB is an m2m_100
# A configuration may otherwise name an attention kernel on the hub, which is code.
SAFELY: dict[str, Any] = {"trust_remote_code": False, "attn_implementation": "eager", "dtype": torch.float32}


def quiet_transformers() -> Any:
    if find_spec("transformers") is None:
        raise InputError(
            "an imported model needs the extra `pretrained`, and transformers is missing. "
            "In a clone of adv_mask_mt, run: uv pip install '.[pretrained]'"
        )
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def read_config(name: str | Path) -> Any:
    """The configuration in a folder or on the hub. Only that of a family which we know is accepted."""
    transformers = quiet_transformers()
    if isinstance(name, Path) and not name.is_dir():  # transformers would look for it on the hub
        raise InputError(f"{name} is missing")
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the errors of the hub and of the file formats have no common class
        raise InputError(f"{name} cannot be read as a model of transformers: {cause_of(error)}") from error
    if config.model_type not in MODEL_TYPES:
        raise InputError(f"{name} is of the type {config.model_type}, and not NLLB, M2M-100, Marian, mBART or T5")
    if getattr(config, "quantization_config", None):
        raise InputError(f"{name} is quantised. Import the model that it was made from.")
    if not getattr(config, "share_encoder_decoder_embeddings", True):
        raise InputError(f"{name} has an embedding for each language, and only a shared one is supported")
    return config


def rates_of(config: Any) -> dict[str, float]:
    return {name: rate for name, rate in vars(config).items() if "dropout" in name or name.endswith("layerdrop")}


def empty_network(vocabulary: Vocabulary, dropout: float) -> Any:
    """A model whose weights are yet to be loaded. `dropout` replaces all of the configuration's kinds by one."""
    assert vocabulary.pretrained
    config = read_config(vocabulary.folder / TRANSFORMERS_FOLDER)
    from transformers import AutoModelForSeq2SeqLM, initialization

    config.update({name: dropout * name.startswith("dropout") for name in rates_of(config)})
    with initialization.no_init_weights():
        network = AutoModelForSeq2SeqLM.from_config(config, **SAFELY)
    tie(network, vocabulary.pretrained.tied)
    return network


def is_tied(network: Any) -> bool:
    """Whether the output projection is the embedding. T5's configuration always says so."""
    return network.lm_head.weight.equal(network.get_input_embeddings().weight)


def tie(network: Any, output_too: bool) -> None:
    for module in embeddings(network) + [network.lm_head] * output_too:
        module.weight = network.get_input_embeddings().weight


def embeddings(network: Any) -> list[nn.Embedding]:
    """The modules that look up tokens. All have the same weight."""
    found = [network.get_input_embeddings(), network.get_encoder().embed_tokens, network.get_decoder().embed_tokens]
    return list(dict.fromkeys([*found, getattr(network.base_model, "shared", found[0])]))


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    """Each weight once, under its first name."""
    names: dict[Tensor, str] = {}
    for name, weight in network.state_dict(keep_vars=True).items():
        names.setdefault(weight, name)
    return {name: weight.detach() for weight, name in names.items()}


def load_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Take the tensors themselves where they fit, so that a large model is in memory only once."""
    shapes, given = ({name: each.shape for name, each in side.items()} for side in (weights_of(network), weights))
    if differing := shapes.items() ^ given.items():
        raise InputError(f"the weights do not fit the imported model's configuration: {min(differing)[0]} differs")
    own = network.state_dict(keep_vars=True)
    for name, weight in weights.items():
        own[name].data = weight.to(own[name])
