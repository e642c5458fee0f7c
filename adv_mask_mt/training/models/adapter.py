"""The adapter through which training uses a model: embed, encode, decode and project.

An architecture that differs from fairseq's Transformer subclasses `Adapter`, and registers that with `adapt.register`.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from fairseq.models.nat import FairseqNATModel
from fairseq.models.transformer import TransformerDecoderBase, TransformerModel, TransformerModelBase
from fairseq.models.transformer_align import TransformerAlignModel
from fairseq.modules.transformer_layer import TransformerDecoderLayerBase
from torch import Tensor, nn

from adv_mask_mt.errors import InputError
from adv_mask_mt.training.fused_loss import Columns

Encoded = Mapping[str, Any]  # the output of a fairseq encoder


class NotMaskable(Exception):
    """The model cannot be trained with masks. The message says why."""


@functools.singledispatch
def adapt(model: nn.Module) -> "Adapter":
    """Return the adapter that is registered for the model's class, or raise NotMaskable."""
    raise NotMaskable("it is not an encoder-decoder Transformer")


@adapt.register(TransformerModelBase)
class Adapter:
    """The adapter of fairseq's Transformer. Tokens are (batch, length), and states are (batch, length, width)."""

    plain: type[TransformerModelBase] = TransformerModel  # a subclass of it may compute anything

    def __init__(self, model: TransformerModelBase) -> None:
        if isinstance(model, FairseqNATModel):
            raise NotMaskable("it is not autoregressive")
        if isinstance(model, TransformerAlignModel):
            raise NotMaskable("it needs an alignment loss of its own")
        if model.decoder.adaptive_softmax is not None:
            raise NotMaskable("it uses an adaptive softmax")
        if type(model.decoder).output_layer is not TransformerDecoderBase.output_layer:
            raise NotMaskable("its output layer is not a plain projection")
        self.model = model

    @property
    def source_embedding(self) -> Tensor:
        """MLM projects with it."""
        return self.model.encoder.embed_tokens.weight

    @property
    def is_plain(self) -> bool:
        """Whether it is the standard or the rotary Transformer, for which the fast paths were made."""
        return type(self.model) is self.plain

    @property
    def replayable(self) -> bool:
        """Whether a step launches the same kernels for any batch of one shape, and has no other effect."""
        if not self.is_plain:
            return False
        cfg = self.model.cfg
        drawn_by_python = cfg.encoder.layerdrop, cfg.decoder.layerdrop, cfg.quant_noise.pq, cfg.quant_noise.scalar
        return not (any(drawn_by_python) or cfg.checkpoint_activations)

    def embed(self, source: Tensor) -> Tensor:
        """The source's embeddings, detached."""
        return self.source_embedding.detach()[source] * self.model.encoder.embed_scale

    def encode(self, views: Sequence[Tensor], net_input: Mapping[str, Tensor], **options: Any) -> Encoded:
        """Encode versions of the source as one batch. The rest of fairseq's `net_input` goes to the encoder too."""
        rest = net_input.keys() - {"src_tokens", "prev_output_tokens"}
        repeated = {key: torch.cat([net_input[key]] * len(views)) for key in rest}
        return self.model.encoder(torch.cat([*views]), **repeated, **options)

    def states(self, encoded: Encoded) -> Tensor:
        return encoded["encoder_out"][0].transpose(0, 1)

    def decode(self, views: Sequence[Tensor], encoded: Encoded) -> Tensor:
        """The decoder's last states for versions of its input. Result: (views, batch, length, width)."""
        # No layer has the number -1, so none is asked for its attention weights.
        states, _ = self.model.decoder(torch.cat([*views]), encoded, features_only=True, alignment_layer=-1)
        return states.unflatten(0, (len(views), -1))

    def columns(self, targets: Tensor, share: float) -> Columns:
        """The output layer, which the fused loss applies. An adapter may itself sample `share` of it."""
        layer = self.model.decoder.output_projection
        return Columns(layer.weight, layer.bias, targets)

    def idle_parameters(self, decodes: bool) -> Iterator[nn.Parameter]:
        """The parameters that a training step may leave unused."""
        if self.model.encoder.encoder_layerdrop:
            yield from self.model.encoder.parameters()
        if self.model.decoder.decoder_layerdrop or not decodes:
            yield from self.model.decoder.parameters()

    def freeze_unused(self, objective: str) -> None:
        """Keep what --mono-objective does not train out of the optimiser, whose weight decay would wear it away."""
        encoder, decoder = self.model.encoder, self.model.decoder
        unused: list[nn.Module] = []
        if objective == "mlm":
            unused = [decoder]
        elif objective == "mass" and decoder.embed_positions is None:
            raise InputError("--mono-objective mass needs positional embeddings")
        elif objective == "bert-lm":
            if any(type(layer).forward is not TransformerDecoderLayerBase.forward for layer in decoder.layers):
                raise InputError("--mono-objective bert-lm needs the decoder of a standard Transformer")
            unused = [part for layer in decoder.layers for part in (layer.encoder_attn, layer.encoder_attn_layer_norm)]
        for parameter in set(nn.ModuleList(unused).parameters()) - set(encoder.parameters()):
            parameter.requires_grad_(False)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """While this is open, the model runs in eval mode and with no gradient."""
        was_training = self.model.training
        self.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            self.model.train(was_training)
            torch.clear_autocast_cache()  # weights that were cast here would pass no gradient in the training step


def accept_callback(model: nn.Module) -> None:
    """Let `model(callback=f)` return `f(model)`.

    The loss needs the encoder's output, which `forward` does not return. Calling `model.encoder` from outside would
    pass by the DDP wrapper, and the workers would silently stop sharing gradients.
    """
    model.forward = functools.partial(_forward, model)


def _forward(model: nn.Module, *args: Any, callback: Callable[[nn.Module], Any] | None = None, **kwargs: Any) -> Any:
    return type(model).forward(model, *args, **kwargs) if callback is None else callback(model)
