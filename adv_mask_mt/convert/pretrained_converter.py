"""CTranslate2's converter, for a model of transformers that is already in memory."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.converters import Converter
from ctranslate2.converters import transformers as loaders

from adv_mask_mt.model.dictionary import EOS, UNK
from adv_mask_mt.model.pretrained import Frame
from adv_mask_mt.translate.ctranslate2_engine import start

# Marian's own loader would drop the row of `<pad>`, which starts the decoder and which fine-tuning changes.
_LOADERS = {"m2m_100": loaders.M2M100Loader, "marian": loaders.BartLoader, "mbart": loaders.BartLoader}
_LAYOUTS = {"marian": False, "mbart": True}  # whether the embedding, and each layer's input, are normalised


class PretrainedConverter(Converter):
    """`symbols` names each row of the embedding."""

    def __init__(self, network: Any, symbols: list[str], frame: Frame) -> None:
        self.network, self.symbols, self.frame = network, symbols, frame

    def _load(self) -> Any:
        config = self.network.config
        if config.model_type in _LAYOUTS:
            config.normalize_before = config.normalize_embedding = _LAYOUTS[config.model_type]
        spec = _LOADERS.get(config.model_type, loaders.T5Loader)().get_model_spec(self.network)
        spec.register_source_vocabulary(self.symbols)
        spec.register_target_vocabulary(self.symbols)
        spec.config.bos_token = spec.config.decoder_start_token = self.frame.start[0]
        spec.config.eos_token, spec.config.unk_token = EOS, UNK
        spec.config.layer_norm_epsilon = getattr(config, "layer_norm_epsilon", 1e-5)
        spec.decoder.alignment_heads = np.int16(config.num_attention_heads)  # markup is placed by their mean
        return spec

    @torch.no_grad()
    def scores(self, converted: Path, pieces: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probabilities that transformers and CTranslate2 give to `pieces` as their own translation."""
        source, target = [*self.frame.before, *pieces, EOS, *self.frame.after], [*self.frame.start, *pieces, EOS]
        read, written = (torch.tensor([[*map(self.symbols.index, side)]]) for side in (source, target))
        logits = self.network(input_ids=read, decoder_input_ids=written[:, :-1], use_cache=False).logits[0]
        (result,) = start(converted, intra_threads=1).score_batch([source], [target[1:-1]])
        return logits.log_softmax(dim=-1).gather(1, written[:, 1:].T).squeeze(1), torch.tensor(result.log_probs)
