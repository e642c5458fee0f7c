"""Words that a model began to copy into a translation of another script and garbled, as Oklahoma to "Oklahoa"."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from adv_mask_mt.translate.drafts import Draft
from adv_mask_mt.translate.knowledge import WORD, script_of
from adv_mask_mt.translate.needs import Need

ALIKE = 0.5  # how alike a word and what is left of it are at least, from 0 to 1


def keeping_miscopies(draft: Draft, translation: str) -> Draft | None:
    """The draft with each word that `translation` garbles as a name, or None if it garbles none."""
    knowledge = draft.knowledge
    if draft.literal or knowledge.pretrained or not knowledge.profile.two_scripts:
        return None
    unlearnt = [
        word
        for word in WORD.finditer(draft.text)
        if not knowledge.has_learnt(word[0])
        and script_of(word[0][0]) != knowledge.target_script
        and not any(need.start < word.end() and word.start() < need.end for need in draft.needs)
    ]
    garbled = set(_garbled({word[0].casefold() for word in unlearnt}, draft.text.casefold(), translation.casefold()))
    names = [Need(word.start(), word.end(), word[0], "name") for word in unlearnt if word[0].casefold() in garbled]
    if not names:
        return None
    draft = replace(draft, needs=sorted([*draft.needs, *names]))
    return draft.hiding(names) if knowledge.profile.placeholders else draft


def _garbled(words: set[str], source: str, translation: str) -> Iterator[str]:
    """A whole copy is no fault, even with an ending in the target's letters."""
    whole, letters = WORD.findall(source), set("".join(words))
    for word in WORD.findall(translation):
        part = "".join(filter(letters.__contains__, word))
        if len(part) > 1 and not any(each in word for each in whole if len(each) >= len(part)):
            yield from get_close_matches(part, sorted(words), 1, ALIKE)
