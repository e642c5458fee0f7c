"""From the states of words to tags. `states` is (batch, words, width); `tags` and `padding` are (batch, words)."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torchcrf import CRF

from adv_mask_mt.causal.sentences import TAGS


class LinearHead(nn.Module):
    """Tags each word by itself."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.emit = nn.Linear(width, len(TAGS))

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        """Return the score of each tag, (batch, words, tags)."""
        return self.emit(self.dropout(states))

    def losses(self, scores: Tensor, tags: Tensor, padding: Tensor) -> Tensor:
        """The negative log-likelihood of each sentence's tags. Result: (batch,)."""
        losses = nn.functional.cross_entropy(scores.transpose(1, 2), tags, reduction="none")
        return losses.masked_fill(padding, 0.0).sum(dim=1)

    def decode(self, scores: Tensor, padding: Tensor) -> list[list[int]]:
        lengths = (~padding).sum(dim=1).tolist()
        return [row[:length] for row, length in zip(scores.argmax(dim=2).tolist(), lengths, strict=True)]


class CrfHead(LinearHead):
    """Tags the sentence as a whole. An I- tag can only follow the B- or the I- of its own role."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width, dropout)
        self.crf = CRF(len(TAGS), batch_first=True)
        inside = torch.tensor([tag.startswith("I-") for tag in TAGS])
        other_role = torch.tensor([[before[2:] != after[2:] for after in TAGS] for before in TAGS])
        with torch.no_grad():  # a path of probability 0 has no gradient, so these stay as they are
            self.crf.start_transitions[inside] = -torch.inf
            self.crf.transitions[inside & other_role] = -torch.inf

    def losses(self, scores: Tensor, tags: Tensor, padding: Tensor) -> Tensor:
        return -self.crf(scores, tags, ~padding, reduction="none")

    def decode(self, scores: Tensor, padding: Tensor) -> list[list[int]]:
        return self.crf.decode(scores, ~padding)


class BiLstmCrfHead(CrfHead):
    def __init__(self, width: int, dropout: float, lstm_width: int) -> None:
        super().__init__(2 * lstm_width, dropout)
        self.lstm = nn.LSTM(width, lstm_width, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        lengths = (~padding).sum(dim=1).cpu()
        packed = pack_padded_sequence(self.dropout(states), lengths, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=states.size(1))
        return super().forward(states, padding)


def make_head(name: str, width: int, dropout: float, lstm_width: int) -> LinearHead:
    """`lstm_width` is that of each direction."""
    if name == "bilstm-crf":
        return BiLstmCrfHead(width, dropout, lstm_width)
    return {"linear": LinearHead, "crf": CrfHead}[name](width, dropout)
