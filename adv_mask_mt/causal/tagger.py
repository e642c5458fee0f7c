"""The cause-and-effect tagger: an encoder, and a head that predicts a tag for each word."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torchcrf import CRF
from tqdm import tqdm

from adv_mask_mt.causal.encoder import Encoder
from adv_mask_mt.causal.scores import spans_of
from adv_mask_mt.causal.sentences import TAGS, Sentence, find_words
from adv_mask_mt.causal.word_encoder import WordEncoder

PIECES_AT_ONCE = 2048  # in a batch for prediction


class Batch(NamedTuple):
    """Sentences, padded on the right. An example is one sentence: the same fields, without the first dimension."""

    pieces: Tensor  # with no special symbol. For a `WordEncoder`, each is a whole word, and a row of indices
    word_of_piece: Tensor
    first_pieces: Tensor  # for each word, the position of its first piece
    tags: Tensor  # for each word
    piece_padding: Tensor
    word_padding: Tensor

    @classmethod
    def of(cls, examples: Sequence["Batch"], device: torch.device) -> "Batch":
        columns = zip(cls._fields, zip(*examples, strict=True), strict=True)
        return cls(*(pad_sequence(list(rows), True, name.endswith("padding")).to(device) for name, rows in columns))

    def at_words(self, piece_states: Tensor) -> Tensor:
        """A word's state is that of its first piece. From (batch, pieces, width) to (batch, words, width)."""
        return piece_states.take_along_dim(self.first_pieces[..., None], dim=1)

    def at_pieces(self, word_flags: Tensor) -> Tensor:
        """Give each piece its word's flag. From (batch, words) to (batch, pieces)."""
        return word_flags.gather(1, self.word_of_piece) & ~self.piece_padding


class Head(nn.Module):
    """From the states of words, (batch, words, width), to tags. `tags` and `padding` are (batch, words).

    The head `linear` tags each word by itself. A CRF tags the sentence as a whole, and lets an I- tag follow only the
    B- or the I- of its own role. `lstm_width` is that of each direction of the LSTM in `bilstm-crf`.
    """

    def __init__(self, name: str, width: int, dropout: float, lstm_width: int) -> None:
        super().__init__()
        has_lstm = name == "bilstm-crf"
        self.dropout = nn.Dropout(dropout)
        self.emit = nn.Linear(2 * lstm_width if has_lstm else width, len(TAGS))
        self.crf = None if name == "linear" else CRF(len(TAGS), batch_first=True)
        self.lstm = nn.LSTM(width, lstm_width, batch_first=True, bidirectional=True) if has_lstm else None
        if self.crf:  # a path of probability 0 has no gradient, so these stay as they are
            inside = torch.tensor([tag.startswith("I-") for tag in TAGS])
            other_role = torch.tensor([[before[2:] != after[2:] for after in TAGS] for before in TAGS])
            self.crf.start_transitions.data[inside] = -torch.inf
            self.crf.transitions.data[inside & other_role] = -torch.inf

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        """Return the score of each tag, (batch, words, tags)."""
        if self.lstm:
            lengths = (~padding).sum(dim=1).cpu()
            packed = pack_padded_sequence(self.dropout(states), lengths, batch_first=True, enforce_sorted=False)
            states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=states.size(1))
        return self.emit(self.dropout(states))

    def losses(self, scores: Tensor, tags: Tensor, padding: Tensor) -> Tensor:
        """The negative log-likelihood of each sentence's tags. Result: (batch,)."""
        if self.crf:
            return -self.crf(scores, tags, ~padding, reduction="none")
        losses = nn.functional.cross_entropy(scores.transpose(1, 2), tags, reduction="none")
        return losses.masked_fill(padding, 0.0).sum(dim=1)

    def decode(self, scores: Tensor, padding: Tensor) -> list[list[int]]:
        if self.crf:
            return self.crf.decode(scores, ~padding)
        return [row[~unused].tolist() for row, unused in zip(scores.argmax(dim=2), padding, strict=True)]


class Tagger(nn.Module):
    def __init__(self, encoder: Encoder | WordEncoder, head: str) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = Head(head, encoder.width, encoder.head_dropout, encoder.lstm_width)

    @property
    def device(self) -> torch.device:
        return self.head.emit.weight.device

    def word_states(self, batch: Batch, hidden: Tensor | None = None) -> Tensor:
        """hidden: (batch, pieces), true at the pieces to replace by the mask symbol. Result: (batch, words, width)."""
        pieces = batch.pieces if hidden is None else self.encoder.hide(batch.pieces, hidden)
        states = self.encoder(pieces, batch.piece_padding)
        return states if isinstance(self.encoder, WordEncoder) else batch.at_words(states)

    def losses(self, batch: Batch, states: Tensor) -> Tensor:
        """The negative log-likelihood of each sentence's tags, from `word_states`. Result: (batch,)."""
        return self.head.losses(self.head(states, batch.word_padding), batch.tags, batch.word_padding)

    def encode(self, sentences: Sequence[Sentence]) -> list[Batch]:
        words = list({word for sentence in sentences for word in sentence.words})
        pieces_of: dict[str, Any] = dict(zip(words, self.encoder.pieces(words), strict=True)) if words else {}

        def example(sentence: Sentence) -> Batch:
            pieces = [pieces_of[word] for word in sentence.words]
            sizes = np.array([len(each) for each in pieces])
            words, tags = np.arange(len(sizes)).repeat(sizes), np.array([TAGS.index(tag) for tag in sentence.tags])
            pads = np.zeros_like(words, bool), np.zeros_like(tags, bool)
            return Batch(*map(torch.from_numpy, (np.concatenate(pieces), words, sizes.cumsum() - sizes, tags, *pads)))

        return [example(sentence) for sentence in sentences]

    @torch.no_grad()
    def predict(self, examples: Sequence[Batch], progress: bool = True) -> tuple[list[list[str]], float]:
        """Return each example's likeliest tags, and the mean loss of the tags that the examples hold."""
        self.eval()
        predictions: list[list[str]] = [[] for _ in examples]
        total = 0.0
        with tqdm(total=len(examples), unit="sentence", leave=False, disable=None if progress else True) as bar:
            for indices in _reading_batches(examples):
                batch = Batch.of([examples[index] for index in indices], self.device)
                scores = self.head(self.word_states(batch), batch.word_padding)
                total += self.head.losses(scores, batch.tags, batch.word_padding).sum().item()
                for index, tags in zip(indices, self.head.decode(scores, batch.word_padding), strict=True):
                    predictions[index] = [TAGS[tag] for tag in tags]
                bar.update(len(indices))
        return predictions, total / max(1, len(examples))

    def extract(self, lines: Sequence[str]) -> list[dict[str, Any]]:
        """For each line, its causes and effects. `line[start:end]` is the text of each."""
        records: list[dict[str, Any]] = [{"text": line, "causes": [], "effects": []} for line in lines]
        worded = [(record, places) for record in records if (places := find_words(record["text"]))]
        sentences = [
            Sentence(tuple(record["text"][start:end] for start, end in places), ("O",) * len(places))
            for record, places in worded
        ]
        predictions, _ = self.predict(self.encode(sentences), progress=False)
        for (record, places), tags in zip(worded, predictions, strict=True):
            for role, first, last in spans_of(tags):
                start, end = places[first][0], places[last][1]
                record[f"{role.lower()}s"].append({"text": record["text"][start:end], "start": start, "end": end})
        return records


def _reading_batches(examples: Sequence[Batch]) -> Iterator[list[int]]:
    """Batches for prediction: indices of examples of similar length, up to PIECES_AT_ONCE pieces with padding."""
    batch: list[int] = []
    for index in sorted(range(len(examples)), key=lambda index: len(examples[index].pieces)):
        if batch and (len(batch) + 1) * len(examples[index].pieces) > PIECES_AT_ONCE:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
