"""Line breaks: whether a sentence goes on after one, and where it then falls in the translation."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import regex

from adv_mask_mt.text.spacing import UNSPACED
from adv_mask_mt.translate.documents.content import STAND_IN, Code, Content

_ENDED = regex.compile(r"(?r)[\p{Sentence_Terminal}…♪][\p{Quotation_Mark}\p{Pe}\s]*\Z")
_INSIDE = regex.compile(r"(?r)(?<![\w\p{Pd}])\p{Ll}[\w'’-]*,?\Z")  # a last word that no heading or name ends with
_NEW_ITEM = regex.compile(r"[\p{Pd}•*>♪\[]|\d+[.)]\s+\p{Lu}|\p{Lu}[\w .]{0,20}:\s|\w\)\s")  # or a new speaker
_ASIDE = regex.compile(r"[-– ]*[(\[].*[)\]]")  # as in [music]
_GAP = regex.compile(rf" |(?<={UNSPACED}|[。、，])(?={UNSPACED})(?!\p{{M}})")
_PUNCTUATION_BONUS = 0.2  # a break moves this far, as a share of the text, to follow a comma or the like


def cut(content: Content, wrapped: bool) -> Iterator[Content]:
    """Cut content wherever no sentence can go on. Each code that cuts it is a part of its own."""
    for is_wall, items in groupby(content, lambda item: isinstance(item, Code) and item.role == "wall"):
        if is_wall:
            yield list(items)
            continue
        lines: list[Content] = [[]]
        breaks = []
        for item in items:
            if isinstance(item, Code) and item.role == "break":
                breaks.append(item)
                lines.append([])
            else:
                lines[-1].append(item)
        texts, part = list(map(_visible, lines)), lines[0]
        for code, line, before, after, prose in zip(
            breaks, lines[1:], texts, texts[1:], _prose(texts)[1:], strict=False
        ):
            if _goes_on(before, after, wrapped, prose):
                part += [code, *line]
            else:
                yield part
                yield [code]
                part = line
        yield part


def has_ended(text: str) -> bool:
    return bool(_ENDED.match(text))


def _visible(line: Content) -> str:
    return "".join(item if isinstance(item, str) else STAND_IN * (item.role == "word") for item in line).strip()


def _prose(lines: Sequence[str]) -> list[bool]:
    """For each line, whether a sentence ends with it or with a later one, before any empty line."""
    ends = [False]
    for line in reversed(lines):
        ends.append(bool(line) and (ends[-1] or has_ended(line)))
    return ends[:0:-1]


def _goes_on(before: str, after: str, wrapped: bool, prose: bool) -> bool:
    """Outside subtitles, lines may be those of an address or a list, so there must be a sign of a sentence."""
    if not before or not after or _NEW_ITEM.match(after):
        return False
    if has_ended(before) or _ASIDE.fullmatch(before):
        return after[0].islower()
    return wrapped or (prose and (after[0].islower() or bool(_INSIDE.match(before))))


def gaps_for(text: str, shares: Sequence[float]) -> list[int]:
    """Where to break a text, nearest to each share of its length. There are fewer places if it has too few words."""
    gaps, chosen, first = [gap.start() for gap in _GAP.finditer(text)], [], 0
    shares = shares[: len(gaps)]
    for done, share in enumerate(shares, 1):
        reach = _PUNCTUATION_BONUS * len(text) / len(shares)
        aim, best, least = share * len(text), first, float("inf")
        for index in range(first, len(gaps) - len(shares) + done):
            if gaps[index] - aim - reach > least:
                break
            if (cost := abs(gaps[index] - aim) - reach * (text[gaps[index] - 1] in ",;:.!?。、，")) < least:
                best, least = index, cost
        chosen.append(gaps[best])
        first = best + 1
    return chosen
