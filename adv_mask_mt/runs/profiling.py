"""Learning a run's `Profile` from its training text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin, Languages
from adv_mask_mt.model.folder import home_of
from adv_mask_mt.model.profile import Profile, WordFilter
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.text.numerals import NumberForm
from adv_mask_mt.translate.drafts import PLACEHOLDER_CHARACTERS
from adv_mask_mt.translate.knowledge import WORD, script_of
from adv_mask_mt.translate.needs import CODE
from adv_mask_mt.translate.tidying import is_ended

MOST_PAIRS = 50_000  # which take a few seconds
LEAST_SENTENCES = 2  # in which a word must stand, as for the subwords: one that stands in fewer may be private
LEAST_NAMES = 20  # from which to judge the habits of a language
NAME_SHARE = 0.3  # of the rare capitalised words that are copied. It is far lower where all nouns have a capital.

Pair = tuple[str, str]


def describe(plan: Plan) -> None:
    """Give a run its profile. A model that started from another keeps what that one knew."""
    run, flags = plan.run, plan.recipe.flags | plan.flags
    source, target = (
        flags.get(f"{side}-lang", [usual])[0]
        for side, usual in zip(("source", "target"), plan.data.direction(), strict=True)
    )
    if not (codec := plan.data.vocabulary.codec_for(source, target)):
        return
    if not (profile := Profile.load(run.folder)):
        profile = _from_data(plan.data, (source, target))
        for start in map(Path, flags.get("finetune-from-model", [])):
            homes = (run.folder / "start", start.parent, home_of(start))
            profile = _inheriting(profile, next(filter(None, map(Profile.load, homes)), Profile()))
    placeholder = PLACEHOLDER_CHARACTERS[0]  # Moses would remove it
    taught = float(flags.get("copy-rate", ["0"])[0]) and placeholder in codec.subwords.join(
        codec.encode_source(placeholder)
    )
    replace(profile, placeholders=profile.placeholders or bool(taught)).save(run.folder)


def _from_data(data: DataBin, languages: Languages) -> Profile:
    sides, codec = data.pairs("train", languages), data.vocabulary.codec
    assert codec
    rows = range(0, len(sides[0]), -(-len(sides[0]) // MOST_PAIRS))
    texts = []
    for language, side in zip(languages, sides, strict=True):
        pieces = data.vocabulary.dictionary(language).pieces
        texts.append([codec.subwords.join(pieces(side[row].tolist()[:-1])) for row in rows])
    profile = learn(list(zip(*texts, strict=True)))
    ratio = max(1, int((sides[1].sizes - 1).sum())) / max(1, int((sides[0].sizes - 1).sum()))
    names = "fragmented" if rows.step > 1 else profile.names  # as the filter lacks many words that the model knows
    return replace(profile, length_ratio=round(ratio, 3), names=names)


def learn(pairs: Sequence[Pair]) -> Profile:
    """What the text of the pairs shows."""
    sources, targets = [source for source, _ in pairs], [target for _, target in pairs]
    seen, translated = Counter[str](), Counter[str]()
    inner: dict[str, str] = {}  # each capitalised word that does not open its line, with that line's translation
    for source, target in dict(pairs).items():
        words, lowered = WORD.findall(source), target.casefold()
        inner |= {word.casefold(): lowered for word in words[1:] if word[1:] and word[0].istitle()}
        spelt = {word.casefold(): word for word in words + CODE.findall(source)}
        seen.update(spelt.keys())
        translated.update(
            key for key, word in spelt.items() if (word.isalpha() and word.islower()) or key not in lowered
        )
    learnt = [word for word, count in translated.items() if count >= LEAST_SENTENCES and 2 * count > seen[word]]
    rare = {word: target for word, target in inner.items() if seen[word] == 1}
    copied = [word in WORD.findall(target) for word, target in rare.items() if word in target]
    ended = [sum(map(is_ended, side)) for side in (sources, targets)]
    scripts = Counter(
        script_of(word[0])
        for line in targets[:: len(targets) // 1000 + 1]
        for word in line.split()
        if word[0].isalpha()
    )
    return Profile(
        words=(WordFilter.of(learnt),),
        names="all" if len(copied) >= max(LEAST_NAMES, NAME_SHARE * len(rare)) else "fragmented",
        inflects_names=len(copied) >= LEAST_NAMES and copied.count(False) > len(copied) / 5,
        script=max(scripts, key=scripts.__getitem__, default=""),
        numbers=(NumberForm.learn(sources), NumberForm.learn(targets)),
        adds_end_marks=2 * ended[0] < ended[1],
    )


def _inheriting(own: Profile, start: Profile) -> Profile:
    """The new text may be a few pairs, so in the same script it changes only the words and the numbers' forms."""
    numbers = (
        NumberForm(*map(_first_known, astuple(a), astuple(b))) for a, b in zip(start.numbers, own.numbers, strict=True)
    )
    base = start if start.script == own.script else replace(own, placeholders=start.placeholders, names=start.names)
    return replace(base, words=start.words + own.words, numbers=(next(numbers), next(numbers)), calibration=None)


def _first_known(old: str, new: str) -> str:
    return new or old
