"""`--arch bert_fused_transformer` (Zhu et al., ICLR 2020): each layer also attends to a frozen BERT's last states."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from fairseq.models import register_model, register_model_architecture
from fairseq.models.transformer import (
    TransformerDecoderBase,
    TransformerEncoderBase,
    TransformerModel,
    base_architecture,
)
from fairseq.modules import MultiheadAttention
from fairseq.tasks import FairseqTask
from torch import Tensor, nn

from adv_mask_mt.compat.patching import holding
from adv_mask_mt.errors import InputError
from adv_mask_mt.training.config import check_range
from adv_mask_mt.training.fast_layers import FastAttention
from adv_mask_mt.training.models.adapter import Adapter, Encoded, adapt
from adv_mask_mt.training.models.architectures import refuse_flags
from adv_mask_mt.training.models.bert.pretrained import load_bert
from adv_mask_mt.training.models.bert.reader import BertReader, BertStates, DiskCache, SourceText

DEFAULTS = {"bert": None, "bert_drop_net": 0.5, "bert_on_masks": "read", "bert_cache": None, "bert_cache_gb": 10.0}
_PROBE_KEY = "encoder.bert_probe"
_PROBE_TOLERANCE = 0.01  # relative; well above the rounding of half precision

# fairseq's layers have no argument for BERT's states, so they travel here. With None, every attention is the plain one.
_attended: ContextVar[BertStates | None] = ContextVar("bert_states")


class FusedAttention(FastAttention):
    """An attention mixed with a second one, over BERT's states. A plain model's weights keep their names in it."""

    bert_attn: MultiheadAttention
    drop_net: float

    def bert_share(self) -> float:
        """Drop-net: in training, each of the two attentions is used alone with probability `drop_net`."""
        if not self.training:
            return 0.5
        draw = torch.rand((), device="cpu").item()
        return 0.0 if draw < self.drop_net else 1.0 if draw >= 1 - self.drop_net else 0.5

    def forward(self, query: Tensor, key: Tensor, value: Tensor, **options: Any) -> tuple[Tensor, Tensor | None]:
        """An attention with no share is not computed. Any weights that are returned are the plain attention's."""
        bert, share = _attended.get(), self.bert_share()
        if bert is not None and bert.rows is None and share == 1:
            return self._attend_to_bert(query, bert, options), None
        plain, weights = super().forward(query, key, value, **options)
        if bert is None or share == 0:
            return plain, weights
        if bert.rows is None:
            return plain.lerp(self._attend_to_bert(query, bert, options), share), weights
        mixed = plain[:, bert.rows].lerp(self._attend_to_bert(query[:, bert.rows], bert, options), share)
        return plain.index_copy(1, bert.rows, mixed), weights

    def _attend_to_bert(self, query: Tensor, bert: BertStates, options: dict[str, Any]) -> Tensor:
        """While decoding, the keys and values are projected once and kept."""
        kept = {"incremental_state": options.get("incremental_state"), "static_kv": True, "need_weights": False}
        return self.bert_attn(query, bert.states, bert.states, key_padding_mask=bert.padding, **kept)[0]


class BertFusedEncoder(TransformerEncoderBase):
    reader: BertReader

    def forward(self, src_tokens: Tensor, *args: Any, masked: Sequence[bool] = (False,), **kwargs: Any) -> Encoded:
        """The batch is made of equal parts, the views, and `masked` says which of them hide tokens."""
        self.reader.caching |= self.training
        states = self.reader.read(src_tokens.chunk(len(masked)), masked, like=self.embed_tokens.weight)
        with holding(_attended, states):
            return super().forward(src_tokens, *args, **kwargs) | {"bert": states}

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return super().reorder_encoder_out(encoder_out, new_order) | {"bert": encoder_out["bert"].reordered(new_order)}


class BertFusedDecoder(TransformerDecoderBase):
    def extract_features(self, prev_output_tokens: Tensor, encoder_out: Encoded, *args: Any, **kwargs: Any) -> Any:
        with holding(_attended, encoder_out.get("bert") if encoder_out else None):
            return super().extract_features(prev_output_tokens, encoder_out, *args, **kwargs)


@register_model("bert_fused_transformer")
class BertFusedModel(TransformerModel):
    """A Transformer whose layers also attend to a frozen, pretrained encoder."""

    @classmethod
    def add_args(cls, parser: ArgumentParser) -> None:
        super().add_args(parser)
        add = parser.add_argument
        add("--bert", metavar="NAME_OR_FOLDER", help="a Hugging Face encoder of the source language")
        add("--bert-drop-net", type=float, help="chance that a layer uses only BERT, and that it uses none")
        add("--bert-on-masks", choices=["read", "skip"], help="whether BERT reads the masked sentences")
        add("--bert-cache", metavar="DIR", help="where BERT's states are kept; default: --save-dir")
        add("--bert-cache-gb", type=float, help="the most that they may take there; 0 keeps none")

    @classmethod
    def build_model(cls, args: Namespace, task: FairseqTask) -> "BertFusedModel":
        _check_flags(args)
        if Path(args.bert).is_dir():  # checkpoints record it, and may be used from any working folder
            args.bert = str(Path(args.bert).resolve())
        bert = load_bert(args.bert)
        data = Path(utils.split_paths(task.cfg.data)[0]) if task.cfg.data else None
        text = SourceText(task.source_dictionary, data, task.cfg.source_lang, bert.mask, bert.unknown)
        folder = args.bert_cache or getattr(args, "save_dir", None)
        cache = DiskCache(Path(folder), round(args.bert_cache_gb * 10**9)) if folder and args.bert_cache_gb else None

        model = super().build_model(args, task)
        model.encoder.__class__, model.decoder.__class__ = BertFusedEncoder, BertFusedDecoder
        model.encoder.reader = BertReader(bert, text, cache, reads_masked=args.bert_on_masks == "read")
        model.encoder.register_buffer("bert_probe", bert.probe.clone())
        # With LayerDrop, iterating over the layers themselves would leave some out.
        attentions = [layer.self_attn for layer in model.encoder.layers.children()]
        attentions += [layer.encoder_attn for layer in model.decoder.layers.children()]
        over_bert = {"kdim": bert.width, "vdim": bert.width, "encoder_decoder_attention": True}
        for attention in attentions:
            attention.__class__ = FusedAttention
            attention.drop_net = args.bert_drop_net
            attention.bert_attn = MultiheadAttention(
                attention.embed_dim, attention.num_heads, dropout=attention.dropout_module.p, **over_bert
            )
        return model

    def upgrade_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        """A plain Transformer's weights leave the attentions to BERT as they are. Fused ones need their own BERT."""
        if _PROBE_KEY not in state_dict:
            own = self.state_dict()
            state_dict.update({key: own[key] for key in own if key == _PROBE_KEY or ".bert_attn." in key})
        saved, probe = state_dict[_PROBE_KEY].float().cpu(), self.encoder.reader.bert.probe
        if saved.shape != probe.shape or (saved - probe).norm() > _PROBE_TOLERANCE * probe.norm():
            raise InputError(f"--bert {self.args.bert} is not the encoder that this model was trained with")
        super().upgrade_state_dict(state_dict)


@register_model_architecture("bert_fused_transformer", "bert_fused_transformer")
def bert_fused_architecture(args: Namespace) -> None:
    """The sizes are those of `--arch transformer`."""
    vars(args).update(DEFAULTS | vars(args))
    base_architecture(args)


@adapt.register(BertFusedModel)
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


def _check_flags(args: Namespace) -> None:
    if not args.bert:
        raise InputError(
            "--arch bert_fused_transformer needs --bert NAME_OR_FOLDER, a Hugging Face encoder of the source "
            "language, such as distilbert/distilbert-base-uncased for English"
        )
    check_range(args, "bert_drop_net", most=0.5)
    check_range(args, "bert_cache_gb")
    if args.bert_cache and Path(args.bert_cache).is_file():
        raise InputError(f"--bert-cache {args.bert_cache} is a file, and must be a folder")
    if args.bert_on_masks == "skip" and _always_masked(args):
        raise InputError(
            "with --bert-on-masks skip, BERT needs clean sentences to read. "
            "Add a clean view with --consistency-weight, or end the masks with --mask-until-update."
        )
    refuse_flags(args, "checkpoint_activations", "base_layers")


def _always_masked(args: Namespace) -> bool:
    """fairseq's own tasks have none of these flags."""
    flags = vars(args)
    two_views = flags.get("consistency_weight") and flags.get("two_view_share")
    return flags.get("mask_strategy", "none") != "none" and not two_views and flags.get("mask_until_update") is None
