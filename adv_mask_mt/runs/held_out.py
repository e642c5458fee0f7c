"""The text that a comparison translates, and how the translations are scored."""

import hashlib
from dataclasses import dataclass
from typing import Any

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.errors import InputError
from adv_mask_mt.evaluation.counts import Scorer
from adv_mask_mt.runs.noise import add_noise
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.text.spacing import bleu_tokenizer


@dataclass(frozen=True)
class HeldOut:
    split: str
    sources: dict[str, list[str]]  # "clean" and "noisy"
    references: list[str]
    tokenized: bool
    scorer: Scorer

    def identity(self) -> dict[str, Any]:
        """Hashes of the text and the metric signatures. Two scores are comparable only if these are equal."""
        texts = {f"{name} source": lines for name, lines in self.sources.items()} | {"references": self.references}
        hashes = {name: hashlib.sha256("\n".join(lines).encode()).hexdigest() for name, lines in texts.items()}
        return {"sentences": len(self.references), "sha256": hashes, "signatures": self.scorer.signatures()}


def read_held_out(data: DataBin, split: str, source_lang: str, target_lang: str) -> HeldOut:
    """Where the corpus has tokenised references, score as its literature does. No other split is opened."""
    source, plain, tokenized = (
        data.folder / "text" / f"{split}.{suffix}" for suffix in (source_lang, target_lang, f"tok.{target_lang}")
    )
    if not (source.exists() and plain.exists()):
        advice = "Prepare the data with --test, or pass --split valid." if split == "test" else "Prepare it again."
        raise InputError(f"{data} has no {split} text in {source_lang} and {target_lang}. {advice}")
    reference = tokenized if tokenized.exists() else plain
    sources, references = list(read_lines(source)), list(read_lines(reference))
    if len(sources) != len(references) or not sources:
        raise InputError(f"{source} has {len(sources):,} lines and {reference} has {len(references):,}")
    if tokenized.exists():
        codec = data.vocabulary.codec
        scorer = Scorer("none", compound_split=codec is not None and codec.style == "wmt14" and target_lang == "de")
    else:
        scorer = Scorer(bleu_tokenizer(target_lang, references))
    return HeldOut(split, {"clean": sources, "noisy": add_noise(sources)}, references, tokenized.exists(), scorer)
