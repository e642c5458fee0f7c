"""The fairseq model around transformers' own."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoderDecoderModel, register_model, register_model_architecture
from fairseq.tasks import FairseqTask
from fairseq.trainer import Trainer
from torch import Tensor

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import BOS, UNK
from adv_mask_mt.model.pretrained import PRETRAINED_FILE
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.training.models.pretrained.network import embeddings, empty_network, load_weights, weights_of
from adv_mask_mt.training.models.pretrained.rows import TrainedRows
from adv_mask_mt.training.models.pretrained.stacks import Decoder, Encoder
from adv_mask_mt.training.safeguards.trainer import TrainerHooks

ARCH = "pretrained"
_UNSUPPORTED = ("bidirectional_updates", "pretrain_updates", "subword_dropout")


@register_model(ARCH)
class PretrainedModel(FairseqEncoderDecoderModel, TrainerHooks):
    """An imported translator. Its shape comes from the data's vocabulary, and its weights from a checkpoint.

    Of the embedding, it trains only the pieces that the data's dictionaries count more than once. Its state is that of
    transformers' model, whichever those are.
    """

    written: Tensor  # the rows of the pieces that the training targets use

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        parser.add_argument("--dropout", type=float, help="in place of the rates that the model came with")

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> "PretrainedModel":
        vocabulary = Vocabulary(Path(utils.split_paths(task.cfg.data)[0]))
        if not vocabulary.pretrained:
            raise InputError(f"--arch {ARCH} needs an imported model's subwords. Use `adv-mask-mt train --from MODEL`.")
        if (languages := vocabulary.pretrained.languages) != (task.cfg.source_lang, task.cfg.target_lang):
            raise InputError(f"the imported model of {vocabulary.folder} only translates {' to '.join(languages)}")
        for name in filter(lambda name: getattr(task.cfg, name, None), _UNSUPPORTED):
            raise InputError(f"--arch {ARCH} does not support --{name.replace('_', '-')}")
        return cls(vocabulary, task.source_dictionary, task.target_dictionary, args.dropout)

    def __init__(self, vocabulary: Vocabulary, source: Dictionary, target: Dictionary, dropout: float) -> None:
        assert vocabulary.pretrained
        network, frame = empty_network(vocabulary, dropout), vocabulary.pretrained.frame
        self.symbols = vocabulary.pretrained.rows(target.symbols[target.nspecial :])
        row_of = {symbol: row for row, symbol in enumerate(self.symbols)}
        needed = {*target.symbols[1:], *frame.before, *frame.after, *frame.start}
        if len(self.symbols) != network.config.vocab_size or not needed <= row_of.keys():
            raise InputError(f"{vocabulary.folder}: its dictionary or {PRETRAINED_FILE} does not fit its model")
        row_of[BOS] = row_of[UNK]  # a masked token reads as an unknown one
        rows, before, after, start = (
            torch.tensor([row_of[symbol] for symbol in symbols], dtype=torch.long)
            for symbols in (target.symbols, frame.before, frame.after, frame.start)
        )
        super().__init__(
            Encoder(source, network.get_encoder(), rows, before, after), Decoder(target, network, rows, start)
        )
        self.positions, self.loaded = vocabulary.pretrained.positions, False

        read, written = (rows[torch.tensor(each.count) > 1] for each in (source, target))
        self.register_buffer("written", torch.cat([written, rows[[target.eos()]]]).unique())
        used = torch.cat([read, self.written, before, after, start, rows[[target.unk()]]]).unique()
        self.inputs = self.outputs = TrainedRows(network.get_input_embeddings().weight, used)
        if not vocabulary.pretrained.tied:
            self.outputs = TrainedRows(network.lm_head.weight, self.written)
        for module in embeddings(network):
            module.register_forward_hook(self.inputs.stand_in)

    def train(self, mode: bool = True) -> "PretrainedModel":
        """Outside training the whole tables are read, so they are brought up to date."""
        if self.training and not mode:
            self._store_rows()
        return super().train(mode)

    def _store_rows(self) -> None:
        for table in {self.inputs, self.outputs}:
            table.store()

    def state_dict(self, *_: Any, **__: Any) -> dict[str, Tensor]:
        self._store_rows()
        return weights_of(self.decoder.network)

    def load_state_dict(self, state_dict: Mapping[str, Tensor], *_: Any, **__: Any) -> None:
        load_weights(self.decoder.network, state_dict)
        for table in {self.inputs, self.outputs}:
            table.fetch()
        self.loaded = True

    def max_positions(self) -> tuple[int, int]:
        return self.positions, self.positions

    def max_decoder_positions(self) -> int:
        return self.positions

    def after_restore(self, trainer: Trainer, extra_state: dict[str, Any]) -> None:
        if self.loaded:
            return
        if not getattr(trainer, "timed_seconds", 0):
            raise InputError(f"--arch {ARCH} needs the imported weights: --finetune-from-model MODEL/model.pt")
        for weight in self.parameters():  # to time the updates, any weights of a usual size will do
            middle, spread = float(weight.dim() == 1), weight.size(-1) ** -0.5
            weight.data.uniform_(middle - spread, middle + spread)


@register_model_architecture(ARCH, ARCH)
def pretrained_architecture(args: Namespace) -> None:
    vars(args).setdefault("dropout", 0.0)
