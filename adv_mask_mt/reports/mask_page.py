"""The page of `adv-mask-mt masks`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from adv_mask_mt.reports.mask_survey import DRAWS, Survey, Token, Word
from adv_mask_mt.reports.pages import COLOURS, chart, curves_chart, write_page

OPEN_SENTENCES, SHOWN_SENTENCES, SHOWN_WORDS = 6, 60, 12
FEWEST_SIGHTINGS = 5  # for a word to be ranked, where enough words have them
FREQUENCIES = ("unseen", "<10", "10+", "100+", "1k+", "10k+", "100k+")
POSITIONS = ("first", "second", "third", "fourth", "last")
_CURVES = {
    "policy_entropy": "Entropy (1 is uniform)",
    "reward": "Reward for a mask (bits)",
    "ratio_reward": "Reward (masked loss / clean loss − 1)",
}


@dataclass(frozen=True)
class RankedWord:
    text: str
    sightings: int
    chance: float
    loss: float | None


def mean_loss(tokens: Iterable[Token], as_masked: bool = False) -> float | None:
    """Over the tokens alike, as random masks meet them, or weighted as the policy does."""
    weighted = [(token.chance if as_masked else 1.0, token.loss) for token in tokens if token.loss is not None]
    total = sum(weight for weight, _ in weighted)
    return sum(weight * loss for weight, loss in weighted) / total if total else None


def rank_words(words: Iterable[Word]) -> list[RankedWord]:
    """The most masked first."""
    sightings = defaultdict(list)
    for word in words:
        sightings[word.text].append(word)
    ranked = []
    for text, seen in sightings.items():
        loss = mean_loss(token for word in seen for token in word.tokens)
        ranked.append(RankedWord(text, len(seen), fmean(word.chance for word in seen), loss))
    common = [word for word in ranked if word.sightings >= FEWEST_SIGHTINGS]
    return sorted(common if len(common) >= 2 * SHOWN_WORDS else ranked, key=lambda word: (-word.chance, word.text))


def by_frequency(words: Iterable[Word]) -> dict[str, list[float]]:
    """The tokens' chances, grouped by their word's frequency in powers of ten, the rarest first."""
    groups: dict[int, list[float]] = defaultdict(list)
    for word in words:
        band = 1 + sum(word.frequency >= 10**power for power in range(1, 6)) if word.frequency else 0
        groups[band] += [token.chance for token in word.tokens]
    return {FREQUENCIES[band]: groups[band] for band in sorted(groups)}


def by_position(sentences: Iterable[Sequence[Word]]) -> dict[str, list[float]]:
    """The tokens' chances, grouped by the fifth of the sentence in which their middle lies."""
    groups: dict[str, list[float]] = {name: [] for name in POSITIONS}
    for words in sentences:
        tokens = [token for word in words for token in word.tokens]
        for place, token in enumerate(tokens):
            groups[POSITIONS[int((place + 0.5) / len(tokens) * len(POSITIONS))]].append(token.chance)
    return {name: chances for name, chances in groups.items() if chances}


def write_mask_page(survey: Survey, path: Path) -> None:
    words = [word for sentence in survey.sentences for word in sentence]
    tokens = [token for word in words for token in word.tokens]
    ranked, history = rank_words(words), survey.run.history()
    listed = min(SHOWN_WORDS, math.ceil(len(ranked) / 2))
    groupings = {
        "By word frequency": (by_frequency(words), "times in a million training words"),
        "By position": (by_position(survey.sentences), "fifth of the sentence"),
    }
    curves = {title: history.curve("train_inner", figure) for figure, title in _CURVES.items()}
    shown = survey.sentences[:SHOWN_SENTENCES]
    write_page(
        path,
        "masks.html",
        survey=survey,
        name=survey.run.folder.resolve().name,
        draws=DRAWS,
        tokens=len(tokens),
        policy_loss=mean_loss(tokens, as_masked=True),
        random_loss=mean_loss(tokens),
        first_sentences=shown[:OPEN_SENTENCES],
        more_sentences=shown[OPEN_SENTENCES:],
        darkest=max(0.01, *(token.chance for sentence in shown for word in sentence for token in word.tokens)),
        rankings={"Most masked": ranked[:listed], "Least masked": ranked[::-1][:listed]},
        fewest_sightings=min(word.sightings for word in ranked),
        groups={
            title: chart(f"Chance of being masked, {title.lower()}", partial(_draw_bars, groups, label, survey.rate))
            for title, (groups, label) in groupings.items()
        },
        curves={title: curves_chart(title, {"training": curve}) for title, curve in curves.items() if curve},
    )


def _draw_bars(groups: Mapping[str, Sequence[float]], label: str, rate: float, axes: Axes) -> None:
    names = [f"{name}\n({len(chances):,})" for name, chances in groups.items()]
    bars = axes.bar(names, [fmean(chances) for chances in groups.values()], color=COLOURS[1], width=0.65)
    axes.axhline(rate, color=COLOURS[0], linestyle="--", linewidth=1, label="random masks")
    axes.bar_label(bars, fmt="{:.0%}", padding=3, bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.grid(False)
    axes.margins(y=0.15)
    axes.set(xlabel=f"{label} (tokens)", ylabel="chance of being masked")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), borderpad=0)
