"""Learning a run's `Profile` from its training text."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import regex

from adv_mask_mt.corpus.databin import DataBin, Text
from adv_mask_mt.model.dictionary import Dictionary, ordinary
from adv_mask_mt.model.profile import Profile, WordFilter
from adv_mask_mt.model.vocabulary import PLACEHOLDERS
from adv_mask_mt.runs import command
from adv_mask_mt.runs.plan import Plan
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.numerals import ASCII, SINGLE, NumberForm
from adv_mask_mt.translate.claims import SHORT
from adv_mask_mt.translate.drafts import PLACEHOLDER_CHARACTERS
from adv_mask_mt.translate.knowledge import APOSTROPHE, WORD, alphabet, script_of
from adv_mask_mt.translate.needs import CODE, number_phrases
from adv_mask_mt.translate.tidying import DOUBLED, is_ended

MOST_PAIRS = 50_000  # which take a few seconds
LEAST_SENTENCES = 2  # in which a word must stand, as for the subwords: one that stands in fewer may be private
LEAST_NAMES, INFLECTED = 20, 0.2  # a language inflects names if, of so many copied ones, this share has an ending
# A language capitalises its nouns if more than this share of words has a capital, and the rare ones are seldom copied.
CAPITALISED, SELDOM = 0.15, 0.3
QUOTED = 0.2  # a script with less than this share of a language's letters is not its own
NEARLY_ALL = 0.95  # of apostrophes. With fewer in one form, the model has learnt the others too

Words = list[str]

_WORD_OR_CODE = regex.compile(f"{CODE.pattern}|{WORD.pattern}", regex.V1)


def describe(plan: Plan) -> None:
    """Give a run its profile. A model that started from another keeps what that one knew."""
    run, flags = plan.run, plan.recipe.flags | plan.flags
    if not (codec := plan.data.vocabulary.codec_for(*command.languages(plan.data, flags))):
        return
    if not (profile := Profile.load(run.folder)):
        profile = _from_data(plan.data, codec)
        if "finetune-from-model" in flags:
            profile = _inheriting(profile, Profile.load(run.inputs) or Profile())
    taught = float(flags.get("copy-rate", ["0"])[0]) > 0
    readable = PLACEHOLDERS[0] in codec.encode_source(PLACEHOLDER_CHARACTERS[0])  # not by Moses or subword-nmt
    replace(profile, placeholders=profile.placeholders or (taught and readable)).save(run.folder)


def _from_data(data: DataBin, codec: Codec) -> Profile:
    languages = codec.source_lang, codec.target_lang
    sides = data.pairs("train", languages)
    rows = range(0, len(sides[0]), math.ceil(len(sides[0]) / MOST_PAIRS))
    dictionaries = list(map(data.vocabulary.dictionary, languages))
    sources, targets = (
        [codec.subwords.join(dictionary.pieces(side[row].tolist()[:-1])) for row in rows]
        for dictionary, side in zip(dictionaries, sides, strict=True)
    )
    source_length, target_length = (max(1, int((side.sizes - 1).sum())) for side in sides)
    profile = replace(learn(sources, targets), complete=rows.step == 1, untrained=_untrained(dictionaries, sides))
    return replace(profile, length_ratio=round(target_length / source_length, 3))


def _untrained(dictionaries: Sequence[Dictionary], sides: Sequence[Text]) -> str:
    """A dictionary's counts cannot tell, since it may be that of other text."""
    spelt, used = set[str](), set[str]()
    for dictionary, side in zip(dictionaries, sides, strict=True):
        indices = set(ordinary(dictionary.symbols))
        spelt |= alphabet(dictionary.pieces(indices))
        used |= alphabet(dictionary.pieces(indices & {each for row in range(len(side)) for each in side[row].tolist()}))
    return "".join(sorted(spelt - used))


def learn(sources: Sequence[str], targets: Sequence[str]) -> Profile:
    """What the text of the pairs shows."""
    distinct = dict(zip(sources, targets, strict=True))
    pairs = [(_words(source), _words(target)) for source, target in distinct.items()]
    seen = Counter(word for words, _ in pairs for word in set(map(str.casefold, words)))
    inner = [(word, others) for words, others in pairs for word in words[1:] if word[0].istitle()]
    rare = [(word, others) for word, others in inner if seen[word.casefold()] == 1]
    exactly = [word in others for word, others in rare if _is_copied(word, others)]
    first = [(words[0], others) for words, others in pairs if words and words[0][0].istitle()]
    first_copied = [_is_copied(word, others) for word, others in first if seen[word.casefold()] == 1]
    many_capitals = len(inner) > CAPITALISED * sum(len(words) for words, _ in pairs)
    source_scripts, scripts = _scripts(sources), _scripts(targets)
    script = max(scripts, key=scripts.__getitem__, default="")
    return Profile(
        words=(WordFilter.of(_translated(pairs, seen) + _put_in_words(distinct) + _doubled(targets)),),
        apostrophe=_usual_apostrophe(sources),
        capitalises_nouns=many_capitals and len(exactly) < SELDOM * len(rare),
        opens_with_names=len(first_copied) < LEAST_NAMES or sum(first_copied) >= SELDOM * len(first_copied),
        inflects_names=len(exactly) >= LEAST_NAMES and exactly.count(False) > INFLECTED * len(exactly),
        script=script,
        two_scripts=source_scripts[script] < QUOTED * source_scripts.total(),
        numbers=(NumberForm.learn(sources), NumberForm.learn(targets)),
        adds_end_marks=2 * sum(map(is_ended, sources)) < sum(map(is_ended, targets)),
    )


def _scripts(lines: Sequence[str]) -> Counter[str]:
    return Counter(script_of(char) for line in lines for char in line[:20] if char.isalpha())


def _usual_apostrophe(lines: Sequence[str]) -> str:
    forms = Counter(APOSTROPHE.findall("\n".join(lines)))
    return next((form for form, count in forms.items() if count >= NEARLY_ALL * forms.total()), "")


def _translated(pairs: Sequence[tuple[Words, Words]], seen: Counter[str]) -> list[str]:
    """The common words, and the names and codes that the translations seldom copy."""
    common, changed = Counter[str](), Counter[str]()
    for words, others in pairs:
        for key, word in {word.casefold(): word for word in words}.items():
            if word == word.lower() and not CODE.match(word):
                common[key] += 1
            elif not _is_copied(word, others):
                changed[key] += 1
    return [
        word
        for word, count in seen.items()
        if common[word] >= LEAST_SENTENCES or common[word] + changed[word] >= max(LEAST_SENTENCES, count / 2)
    ]


def _put_in_words(pairs: dict[str, str]) -> list[str]:
    """The phrases with a small number that no translation keeps, such as 3月 for March."""
    lost, kept = Counter[str](), set[str]()
    for source, target in pairs.items():
        for number in SINGLE.finditer(source):
            phrases = set(map(str.casefold, number_phrases(source, *number.span())))
            (kept if ASCII.digits(number[0]) in SINGLE.findall(ASCII.digits(target)) else lost).update(phrases)
    return [phrase for phrase, count in lost.items() if count > LEAST_SENTENCES and phrase not in kept]


def _doubled(targets: Sequence[str]) -> list[str]:
    """The words that the target language says twice in a row, such as "nous nous"."""
    found = Counter(twice for line in set(targets) for twice in {each[0].casefold() for each in DOUBLED.finditer(line)})
    return [twice for twice, count in found.items() if count >= LEAST_SENTENCES]


def _words(line: str) -> Words:
    return _WORD_OR_CODE.findall(line)


def _is_copied(word: str, others: Words) -> bool:
    """As it is or, unless it is short, with an ending. With no capital it is translated: American becomes americano."""
    return word in others or (len(word) > SHORT and any(other.startswith(word) for other in others))


def _inheriting(own: Profile, start: Profile) -> Profile:
    """The new text may be a few pairs, so in the same script it changes only the words and the numbers' forms."""
    base = start if start.script == own.script else own
    source, target = (new.filled_from(old) for new, old in zip(own.numbers, base.numbers, strict=True))
    known = replace(base, placeholders=start.placeholders, words=start.words + own.words, complete=start.complete)
    known = replace(known, untrained="".join(char for char in own.untrained if char in start.untrained))
    return replace(known, numbers=(source, target), two_scripts=own.two_scripts, calibration=None)
