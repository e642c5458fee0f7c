"""The pairs that fine-tuning mixes in so that a model keeps what it knew, and the text that shows whether it has."""

import logging
import random
from contextlib import suppress

from adv_mask_mt.corpus import recoding
from adv_mask_mt.corpus.databin import DataBin, Languages
from adv_mask_mt.corpus.recoding import Sentence
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder, home_of
from adv_mask_mt.runs.folder import Run
from adv_mask_mt.runs.origin import find_data

logger = logging.getLogger(__name__)

Pair = tuple[Sentence, Sentence]
LEAST_EARLIER, EARLIER_FOR_EACH = 20_000, 5  # the sample of the earlier pairs: so many, or so many for each new pair


def earlier_data(model: ModelFolder, languages: Languages) -> list[DataBin]:
    """The data of the model's run, if that is still there, and what the run itself mixed in."""
    if model.export:
        return []
    run = Run(home_of(model.path))
    found = [run.replay]
    with suppress(InputError):
        found.insert(0, find_data(run))
    return [each for each in found if {*languages} <= {*each.vocabulary.languages}]


def lacks_earlier(model: ModelFolder, earlier: list[DataBin]) -> bool:
    """Whether the model has learnt from pairs that are not at hand, as has one that was fine-tuned from an export."""
    return not earlier or Run(home_of(model.path)).anchor.holds("train")


def write_earlier(earlier: list[DataBin], data: DataBin, languages: Languages, out: DataBin, mixes: bool) -> None:
    """Make the folder `out`, with the earlier validation text and, if they are to be mixed in, the earlier pairs."""
    earlier = [each for each in earlier if each.fingerprint() != data.fingerprint()]
    recoding.begin(out, data.vocabulary, languages)
    held_out = [each for each in earlier if each.holds("valid")]
    _write(out, "valid", languages, [pair for each in held_out for pair in _sample(each, "valid", languages, out)])
    recoding.write_references(held_out, languages, out)
    if mixes and (pairs := _earlier_pairs(earlier, data, languages)):
        logger.info(f"Mixing in {len(pairs):,} of the model's earlier pairs")
        _write(out, "train", languages, pairs)


def _earlier_pairs(earlier: list[DataBin], data: DataBin, languages: Languages) -> list[Pair]:
    """A pair whose source the new data has too is left out: the new translation may be its correction."""
    new = [data.pairs(split, languages)[0] for split in filter(data.holds, ("train", "valid"))]
    sources = {tuple(text[row].tolist()) for text in new for row in range(len(text))}
    most = max(LEAST_EARLIER, EARLIER_FOR_EACH * len(new[0]))
    pairs = [pair for each in earlier if each.holds("train") for pair in _sample(each, "train", languages, data, most)]
    return [pair for pair in pairs if tuple(pair[0].tolist()) not in sources]


def _sample(data: DataBin, split: str, languages: Languages, like: DataBin, most: int | None = None) -> list[Pair]:
    """All the pairs, or `most` at random, in the subwords of `like`."""
    sides = data.pairs(split, languages)
    rows = sorted(random.Random(1).sample(range(len(sides[0])), min(most or len(sides[0]), len(sides[0]))))
    source, target = (
        recoding.recoded(text, data.vocabulary, like.vocabulary, language, rows)
        for text, language in zip(sides, languages, strict=True)
    )
    return list(zip(source, target, strict=True))


def _write(out: DataBin, split: str, languages: Languages, pairs: list[Pair]) -> None:
    for language, sentences in zip(languages, zip(*pairs, strict=True), strict=False):
        recoding.write(out, split, languages, language, list(sentences))
