"""A synthetic German-English corpus for the demo, generated from a small grammar.

It is no real language data, but it cannot be translated word by word. Articles and adjectives agree in gender, number
and case, and verbs with their subject. German puts the verb second, or last after a modal, an auxiliary or `weil`, and
may put the object first, so that only its case tells it from the subject.
"""

import random
from pathlib import Path
from typing import NamedTuple

import yaml

from adv_mask_mt.system.storage import write_text

LEXICON = yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_bytes())
NOMINATIVE, ACCUSATIVE = 0, 1


class NounPhrase(NamedTuple):
    german: str
    english: str
    gender: str


def _join(*words: str) -> str:
    return " ".join(word for word in words if word)


def _noun_phrase(rng: random.Random, case: int) -> NounPhrase:
    gender, noun, plural, english, english_plural = rng.choice(LEXICON["actors"])
    if rng.random() < 0.3:
        gender, noun, english = "p", plural, english_plural
    definite = rng.random() < 0.6
    article, ending = LEXICON["definite" if definite else "indefinite"][gender][case]
    stem, adjective = rng.choice(LEXICON["adjectives"]) if rng.random() < 0.5 else ("", "")
    english_article = "the" if definite else "two" if gender == "p" else "a"
    return NounPhrase(_join(article, stem and stem + ending, noun), _join(english_article, adjective, english), gender)


def _verbs(rng: random.Random, plural: bool) -> tuple[str, str, str]:
    """The German finite verb, the German verb that goes last (if any), and the English verbs."""
    singular, infinitive, participle, english_singular, english, english_participle = rng.choice(LEXICON["verbs"])
    form = rng.choice(["present", "modal", "perfect"])
    if form == "present":
        return (infinitive, "", english) if plural else (singular, "", english_singular)
    if form == "modal":
        modal, modal_plural, english_modal = rng.choice(LEXICON["modals"])
        return modal_plural if plural else modal, infinitive, f"{english_modal} {english}"
    return "haben" if plural else "hat", participle, f"{'have' if plural else 'has'} {english_participle}"


def _clause(rng: random.Random, subordinate: bool) -> tuple[str, str]:
    subject, target = _noun_phrase(rng, NOMINATIVE), _noun_phrase(rng, ACCUSATIVE)
    finite, last, english_verbs = _verbs(rng, subject.gender == "p")
    adverbial, english_adverbial = rng.choice(LEXICON["adverbials"]) if rng.random() < 0.5 else ("", "")
    if subordinate:
        german = _join(subject.german, target.german, adverbial, last, finite)
    elif adverbial and rng.random() < 0.5:
        german = _join(adverbial, finite, subject.german, target.german, last)
    elif target.gender == "m" and rng.random() < 0.4:  # only the masculine shows its case
        german = _join(target.german, finite, subject.german, adverbial, last)
    else:
        german = _join(subject.german, finite, target.german, adverbial, last)
    return german, _join(subject.english, english_verbs, target.english, english_adverbial)


def sentence_pairs(count: int, seed: int = 1) -> list[tuple[str, str]]:
    """Return `count` (German, English) pairs, no two of which share either side."""
    rng = random.Random(seed)
    by_english: dict[str, str] = {}
    while len(by_english) < count:
        german, english = _clause(rng, subordinate=False)
        if rng.random() < 0.25:
            reason, english_reason = _clause(rng, subordinate=True)
            german, english = f"{german}, weil {reason}", f"{english} because {english_reason}"
        by_english.setdefault(f"{english[0].upper()}{english[1:]}.", f"{german[0].upper()}{german[1:]}.")
    return [(german, english) for english, german in by_english.items()]


def write_corpus(folder: Path, sizes: dict[str, int]) -> None:
    """Write SPLIT.de and SPLIT.en for each split in `sizes`. No sentence is in two splits."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs = sentence_pairs(sum(sizes.values()))
    random.Random(0).shuffle(pairs)
    for split, size in sizes.items():
        chosen, pairs = pairs[:size], pairs[size:]
        for side, language in enumerate(("de", "en")):
            write_text(folder / f"{split}.{language}", "".join(f"{pair[side]}\n" for pair in chosen))
