"""A Hugging Face encoder that reads sentences of any length."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.precision import autocast
from adv_mask_mt.system.pretrained import cause_of, load_encoder


def windows(length: int, size: int) -> list[tuple[int, int, int]]:
    """Cover `length` pieces with windows that overlap by half. A piece is read from the one where it is most central.

    Returns, for each window, where it starts, and the first and past-the-last piece that are read from it.
    """
    starts = [*range(0, length - size, max(1, size // 2)), max(0, length - size)]
    borders = [0, *((left + size + right) // 2 for left, right in pairwise(starts)), length]
    return list(zip(starts, borders, borders[1:], strict=False))


class Encoder(nn.Module):
    head_dropout, lstm_width = 0.1, 128

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.cpu_bf16 = "never"
        self.width: int = model.config.hidden_size
        self.mask_symbol: int | None = tokenizer.mask_token_id
        bare, framed = (tokenizer("a", add_special_tokens=add)["input_ids"] for add in (False, True))
        start = framed.index(bare[0])
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        positions = getattr(model.config, "max_position_embeddings", 512)
        if not 0 < tokenizer.model_max_length <= positions:  # unstated; RoBERTa's kind keeps two positions for itself
            positions = positions - 2 if positions > 0 else 512
        self.window = min(tokenizer.model_max_length, positions) - len(self.opening) - len(self.closing)

    @classmethod
    def load(cls, name: str, pretrained: bool = True) -> "Encoder":
        """Without `pretrained` the weights are random."""
        try:
            return cls(*load_encoder(name, pretrained))
        except Exception as error:
            raise InputError(f"{name}: cannot be loaded as a text encoder: {cause_of(error)}") from error

    def pieces(self, words: Sequence[str]) -> list[list[int]]:
        """Every word gets a piece, if only the unknown one. Text that spells a special symbol stays text."""
        # The space tells a byte-level tokeniser, such as RoBERTa's, that a word begins. Others ignore it.
        spelled = [" " + unicodedata.normalize("NFC", word) for word in words]
        rows = self.tokenizer(spelled, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
        special, unknown = set(self.tokenizer.all_special_ids), self.tokenizer.unk_token_id or 0
        # SentencePiece has the special symbols among its ordinary pieces, and finds them all the same.
        return [[unknown if piece in special else piece for piece in row] or [unknown] for row in rows]

    def hide(self, pieces: Tensor, hidden: Tensor) -> Tensor:
        return pieces.masked_fill(hidden, self.mask_symbol or 0)

    def forward(self, pieces: Tensor, padding: Tensor) -> Tensor:
        """pieces, padding: (batch, length), padded on the right. Result: (batch, length, width)."""
        inputs, kept = [], []
        for row, length in zip(pieces.tolist(), (~padding).sum(dim=1).tolist(), strict=True):
            for start, first, end in windows(length, self.window):
                inputs.append(torch.tensor(self.opening + row[start : min(start + self.window, length)] + self.closing))
                places = torch.arange(len(inputs[-1])) + start - len(self.opening)
                kept.append((first <= places) & (places < end))
        tokens = pad_sequence(inputs, True, self.tokenizer.pad_token_id or 0)
        attended, read = pad_sequence([torch.ones_like(row) for row in inputs], True), pad_sequence(kept, True)
        at_once = max(len(pieces), 8)
        parts = zip(*(each.to(pieces.device).split(at_once) for each in (tokens, attended, read)), strict=True)
        with autocast(pieces.device, self.cpu_bf16):
            states = [
                self.model(input_ids=rows, attention_mask=attention).last_hidden_state[wanted].float()
                for rows, attention, wanted in parts
            ]
        return states[0].new_zeros((*pieces.shape, self.width)).index_put((~padding,), torch.cat(states))
