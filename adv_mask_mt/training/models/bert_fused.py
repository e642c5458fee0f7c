"""`--arch bert_fused_transformer` (Zhu et al., ICLR 2020): each layer also attends to a frozen BERT's last states."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from fairseq.data import Dictionary
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import (
    TransformerDecoderBase,
    TransformerEncoderBase,
    TransformerModel,
    base_architecture,
)
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.models.adapter import Adapter, Encoded, adapt
from adv_mask_mt.training.models.bert.attention import FusedAttention, attending_to, fuse
from adv_mask_mt.training.models.bert.cache import DiskCache
from adv_mask_mt.training.models.bert.flags import DEFAULTS, add_flags, check_flags
from adv_mask_mt.training.models.bert.pretrained import load_bert
from adv_mask_mt.training.models.bert.reader import BertReader
from adv_mask_mt.training.models.bert.text import SourceText

_PROBE_KEY = "encoder.bert_probe"
_PROBE_TOLERANCE = 0.01  # relative; well above the rounding of half precision


class BertFusedEncoder(TransformerEncoderBase):
    reader: BertReader

    def forward(self, src_tokens: Tensor, *args: Any, masked: Sequence[bool] = (False,), **kwargs: Any) -> Encoded:
        """The batch is made of equal parts, the views, and `masked` says which of them hide tokens."""
        if self.training:
            self.reader.begin_training()
        states = self.reader.read(src_tokens.chunk(len(masked)), masked, like=self.embed_tokens.weight)
        with attending_to(states):
            return super().forward(src_tokens, *args, **kwargs) | {"bert": states}

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return super().reorder_encoder_out(encoder_out, new_order) | {"bert": encoder_out["bert"].reordered(new_order)}


class BertFusedDecoder(TransformerDecoderBase):
    def extract_features(self, prev_output_tokens: Tensor, encoder_out: Encoded, *args: Any, **kwargs: Any) -> Any:
        with attending_to(encoder_out.get("bert") if encoder_out else None):
            return super().extract_features(prev_output_tokens, encoder_out, *args, **kwargs)


@register_model("bert_fused_transformer")
class BertFusedModel(TransformerModel):
    """A Transformer whose layers also attend to a frozen, pretrained encoder."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        add_flags(parser)

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> "BertFusedModel":
        check_flags(args)
        if Path(args.bert).is_dir():  # checkpoints record it, and may be used from any working folder
            args.bert = str(Path(args.bert).resolve())
        reader = _build_reader(args, task)
        model = super().build_model(args, task)
        model.encoder.reader = reader
        model.encoder.register_buffer("bert_probe", reader.bert.probe.clone())
        # With LayerDrop, iterating over the layers themselves would leave some out.
        attentions = [layer.self_attn for layer in model.encoder.layers.children()]
        attentions += [layer.encoder_attn for layer in model.decoder.layers.children()]
        for attention in attentions:
            fuse(attention, reader.bert.width, args.bert_drop_net)
        return model

    @classmethod
    def build_encoder(cls, cfg: Any, src_dict: Dictionary, embed_tokens: nn.Embedding) -> BertFusedEncoder:
        return BertFusedEncoder(cfg, src_dict, embed_tokens)

    @classmethod
    def build_decoder(cls, cfg: Any, tgt_dict: Dictionary, embed_tokens: nn.Embedding) -> BertFusedDecoder:
        return BertFusedDecoder(cfg, tgt_dict, embed_tokens)

    def upgrade_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        """A plain Transformer's weights leave the attentions to BERT as they are. Fused ones need their own BERT."""
        if _PROBE_KEY not in state_dict:
            own = self.state_dict()
            state_dict.update({key: own[key] for key in own if key == _PROBE_KEY or ".bert_attn." in key})
        saved, probe = state_dict[_PROBE_KEY].float().cpu(), self.encoder.reader.bert.probe
        if saved.shape != probe.shape or (saved - probe).norm() > _PROBE_TOLERANCE * probe.norm():
            raise InputError(f"--bert {self.args.bert} is not the encoder that this model was trained with")
        super().upgrade_state_dict(state_dict)


def _build_reader(args: Namespace, task: FairseqTask) -> BertReader:
    bert = load_bert(args.bert)
    data = Path(utils.split_paths(task.cfg.data)[0]) if task.cfg.data else None
    text = SourceText(task.source_dictionary, data, task.cfg.source_lang, bert.mask, bert.unknown)
    folder = args.bert_cache or getattr(args, "save_dir", None)
    cache = DiskCache(Path(folder), round(args.bert_cache_gb * 10**9)) if folder and args.bert_cache_gb else None
    return BertReader(bert, text, cache, reads_masked=args.bert_on_masks == "read")


@register_model_architecture("bert_fused_transformer", "bert_fused_transformer")
def bert_fused_architecture(args: Namespace) -> None:
    """The sizes are those of `--arch transformer`."""
    for name, default in DEFAULTS.items():
        vars(args).setdefault(name, default)
    base_architecture(args)


@adapt.register(BertFusedModel)
def _adapt_bert_fused(model: BertFusedModel) -> Adapter:
    adapt.dispatch(TransformerModel)(model)  # refuses what it would refuse in a plain model
    return BertFusedAdapter(model)


class BertFusedAdapter(Adapter):
    def encode(self, views: Sequence[Tensor], net_input: Mapping[str, Tensor], **options: Any) -> Encoded:
        clean = net_input.get("src_tokens")
        masked = [clean is None or not torch.equal(view, clean) for view in views]
        return super().encode(views, net_input, masked=masked, **options)

    def idle_parameters(self, decodes: bool) -> Iterator[nn.Parameter]:
        """Drop-net may leave out either attention of a layer. If the decoder uses only BERT, the encoder is idle."""
        yield from super().idle_parameters(decodes)
        yield from self.model.encoder.parameters()
        for module in self.model.decoder.modules():
            if isinstance(module, FusedAttention):
                yield from module.parameters()
