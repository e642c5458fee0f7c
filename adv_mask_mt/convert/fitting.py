"""Making an imported model ready for new text: its languages' tags, and subwords for the characters that it lacks."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from adv_mask_mt.convert.extending import with_pieces
from adv_mask_mt.convert.families import Languages
from adv_mask_mt.convert.importing import write_public
from adv_mask_mt.convert.public import Public
from adv_mask_mt.convert.restoring import restore
from adv_mask_mt.corpus.arrays import Tokens
from adv_mask_mt.corpus.private_words import count_rows, without_private
from adv_mask_mt.model.folder import ModelFolder
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.text.pretokenizers import normalize
from adv_mask_mt.text.subwords import Merge, SentencePiece

logger = logging.getLogger(__name__)

MOST_MERGES = 2000
CHARACTERS_A_MERGE = 200  # of the unknown text, so that each new piece is seen often enough to be learnt


def fitted_to(
    model: ModelFolder, languages: Languages, text: Mapping[str, Iterable[str]], scratch: Path
) -> ModelFolder:
    """`model` itself if it lacks nothing or was not imported, or else an export in the empty folder `scratch`.

    `text` holds the training lines of each language.
    """
    if not (pretrained := model.vocabulary.pretrained):
        return model
    missing, unknown_text = _lacking(model.vocabulary, languages, text)
    if not missing and pretrained.languages == languages:
        return model
    restored = restore(model)
    public = Public.of(restored.model.decoder.network, model.vocabulary)
    if missing:
        merges = _learn(unknown_text)
        pieces = list(dict.fromkeys([*sorted(missing), *(piece for *_, piece in merges)]))
        public = with_pieces(public, pieces, merges)
        logger.info(f"The model lacks {len(missing):,} of the text's characters, and gets {len(pieces):,} new subwords")
    scratch.mkdir(parents=True, exist_ok=True)
    write_public(public, languages, scratch, restored.weights.update)
    return replace(ModelFolder.open(scratch), decoding=replace(model.decoding, average_last=0))


def _lacking(
    vocabulary: Vocabulary, languages: Languages, text: Mapping[str, Iterable[str]]
) -> tuple[set[str], list[list[str]]]:
    """The pieces that would be unknown, and for each line that has any, its stretches of unknown characters."""
    known, missing, stretches = set(vocabulary.dictionary(vocabulary.languages[0]).symbols), set[str](), []
    codec = vocabulary.codec
    assert codec
    sides = codec.subwords, codec.second[1] if codec.second else codec.subwords
    for language, subwords in zip(languages, sides, strict=True):
        inventory = set(subwords.inventory)  # Marian's may hold pieces that its dictionary lacks
        for line in text[language]:
            pieces = subwords.split(normalize(line))
            runs = ["".join(run) for is_known, run in groupby(pieces, known.__contains__) if not is_known]
            missing.update(*runs, (piece for piece in pieces if piece not in known and piece in inventory))
            stretches += [[run.replace("▁", "") for run in runs]] * bool(runs)
    return missing - {"▁"}, stretches


def _learn(lines: list[list[str]]) -> list[Merge]:
    """Merges of the unknown characters. As in `prepare`, none comes from a word that stands in only one line."""
    counts = Counter(word for line in lines for word in line if word)
    wanted = min(MOST_MERGES, sum(len(word) * count for word, count in counts.items()) // CHARACTERS_A_MERGE)
    if not wanted:
        return []
    distinct = list(dict.fromkeys(map(tuple, lines)))
    in_lines = count_rows(Tokens.of(distinct), np.ones(len(distinct), bool), sides=1)
    merged = without_private(counts, {word for word, count in in_lines.items() if count > 1})
    return sorted(SentencePiece.learn(counts, SentencePiece.least_size(counts) + wanted, merged).merges())
