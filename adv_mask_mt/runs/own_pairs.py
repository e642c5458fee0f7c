"""Pairs that a model makes up, to stand for the earlier pairs that it no longer has.

Given subwords at random, a translator writes something like the text that it was trained on. Aligning the two gives
its lexicon, and with that its translations are glossed back into sources, which resemble real ones in their words.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, islice
from random import Random

from adv_mask_mt.corpus import recoding
from adv_mask_mt.corpus.alignment import align
from adv_mask_mt.corpus.databin import DataBin, stored
from adv_mask_mt.model.dictionary import EOS, ordinary
from adv_mask_mt.translate.engine import Engine, Pieces
from adv_mask_mt.translate.translator import Translator

logger = logging.getLogger(__name__)

Pairs = list[tuple[Pieces, Pieces]]
STEP, MOST_STEPS = 250, 16  # lines between two looks at the clock; such steps of random sources, and of glosses
HELD_OUT = 10  # one pair in so many
SHORTEST, LONGEST = 4, 30  # subwords of a random source
ZIPF_OFFSET = 10  # an export has no counts, but its dictionary is in their order
FOREIGN = 0.03  # what is left of a subword's chance once it seems to be of the target language
UNGLOSSED = 0.1  # the share of a gloss that is random, so that it also holds what the model seldom writes


def write_own_pairs(translator: Translator, data: DataBin, out: DataBin, seconds: float) -> None:
    """Make the folder `out`, in about `seconds` at most. `data` holds the new pairs, in the model's subwords."""
    languages, began = translator.languages, time.monotonic()
    writer = _Writer(translator.engine, data, languages)
    rambling = _in_steps(writer.ramble, began + seconds / 2)
    lexicon, lines = _lexicon(rambling), (target for _, target in rambling)
    pairs = _in_steps(lambda: writer.gloss([*islice(lines, STEP)], lexicon), began + seconds)
    logger.info(f"The model's earlier pairs are not at hand, so it is held to {len(pairs):,} of its own translations")
    recoding.begin(out, data.vocabulary, languages)
    for split, part in (("valid", pairs[: len(pairs) // HELD_OUT]), ("train", pairs[len(pairs) // HELD_OUT :])):
        for language, side in zip(languages, zip(*part, strict=True), strict=True):
            dictionary = data.vocabulary.dictionary(language)
            recoding.write(out, split, languages, language, [stored([*pieces, EOS], dictionary) for pieces in side])


class _Writer:
    def __init__(self, engine: Engine, data: DataBin, languages: tuple[str, str]) -> None:
        self._engine, self._random, self._shared = engine, Random(1), data.vocabulary.shared
        symbols, (text, _) = data.vocabulary.dictionary(languages[0]).symbols, data.pairs("train", languages)
        self._pieces = [symbols[index] for index in ordinary(symbols) if not symbols[index].startswith("<0x")]
        self._foreign: set[str] = set()
        # Sources end as the new ones do, or the model could tell the two kinds apart by a full stop.
        self._ends = [
            [symbols[end] for end in text[row][-2:-1]] for row in self._random.choices(range(len(text)), k=STEP)
        ]

    def ramble(self) -> Pairs:
        """A step of random sources. A word that the model writes without having read it is not of their language."""
        draw = self._drawing()
        pairs = self._translated([draw(self._random.randint(SHORTEST, LONGEST)) for _ in range(STEP)])
        if self._shared:
            unread = (piece for source, target in pairs for piece in {*target} - {*source})
            self._foreign.update(piece for piece in unread if any(map(str.isalpha, piece)))
        return pairs

    def gloss(self, targets: list[Pieces], lexicon: dict[str, Pieces]) -> Pairs:
        draw = self._drawing()

        def gloss_of(piece: str) -> str:
            known = piece in lexicon and self._random.random() >= UNGLOSSED
            return self._random.choice(lexicon[piece] if known else draw(1))

        return self._translated([[*map(gloss_of, target[:-1][:LONGEST])] or draw(1) for target in targets])

    def _drawing(self) -> Callable[[int], Pieces]:
        """A function that draws so many subwords of the source language, by Zipf's law."""
        ranked = enumerate(self._pieces, ZIPF_OFFSET)
        chances = [*accumulate((FOREIGN if piece in self._foreign else 1) / rank for rank, piece in ranked)]
        return lambda count: self._random.choices(self._pieces, cum_weights=chances, k=count)

    def _translated(self, beginnings: list[Pieces]) -> Pairs:
        sources = [(each + self._random.choice(self._ends))[-self._engine.max_source_length :] for each in beginnings]
        return [(sources[row], beam[0].pieces) for row, beam in sorted(self._engine.search(sources))]


def _in_steps(step: Callable[[], Pairs], deadline: float) -> Pairs:
    pairs: Pairs = []
    for _ in range(MOST_STEPS):
        pairs += step()
        if time.monotonic() > deadline:
            break
    return pairs


def _lexicon(pairs: Pairs) -> dict[str, Pieces]:
    """For each target subword, the source subwords that it was aligned with, once for each time."""
    sources, targets = zip(*pairs, strict=True)
    lexicon = defaultdict(list)
    for link in align(sources, targets):
        lexicon[targets[link.row][link.target]].append(sources[link.row][link.source])
    return lexicon
