"""A stretch of text with codes as one segment for the translator, and its translation as such a stretch again."""

from adv_mask_mt.translate.documents import placing
from adv_mask_mt.translate.documents.breaks import gaps_for
from adv_mask_mt.translate.documents.content import Code, Content
from adv_mask_mt.translate.documents.pairs import has_letter, paired, ungrouped
from adv_mask_mt.translate.documents.placing import Partners, Placed
from adv_mask_mt.translate.segments import Result, Segment, Span


class Stretch:
    """`segment` lacks the spaces and the codes that only surround the text. It is None if there is no letter."""

    def __init__(self, content: Content) -> None:
        self.content = content
        self.segment: Segment | None = None
        if any(map(has_letter, content)):
            items, self._partners = paired(content)
            self._before, body, self._after = _peeled(items, self._partners)
            self._text, placed = placing.flattened(body)
            self._breaks = [each for each in placed if each.code.role == "break"]
            placed = [each for each in placed if each.code.role != "break"]
            self._codes = [each.code for each in placed]
            self.segment = self._segment(placing.snapped(self._text, placed))

    def _segment(self, codes: list[Placed]) -> Segment:
        text, spans, done = "", [], 0
        for at, code in codes:
            text += self._text[done:at] + code.shown
            kind = code.role if code in self._partners else "word" if code.width else "mark"
            spans.append(Span(len(text) - len(code.shown), len(text), kind=kind))  # type: ignore[arg-type]
            done = at + code.width
        return Segment(text + self._text[done:], tuple(spans))

    def restored(self, result: Result) -> tuple[Content, bool]:
        """The stretch with its translation, and whether a code had to be moved. If no word changes, nothing does."""
        found = self._content_of(result)
        ordered = placing.in_valid_order(found, self._codes, self._partners)
        text, placed = placing.flattened(ordered)
        same_order = [code for _, code in placed if code.width] == [code for code in self._codes if code.width]
        if not text or (same_order and text.split() == self._text.split()):
            return self.content, False
        placed = placing.snapped(text, placed)
        codes = placing.with_words_inside(text, placed, self._partners)
        gaps = gaps_for(text, [at / len(self._text) for at, _ in self._breaks])
        breaks = [Placed(at, each.code) for at, each in zip(gaps, self._breaks, strict=False)]
        spare = [code for _, code in self._breaks[len(gaps) :] if not str(code.value).isspace()]  # markup must stay
        body = placing.without_strays(placing.interleaved(text, codes + breaks), self._codes, self._partners)
        return list(ungrouped([*self._before, *body, *spare, *self._after])), ordered != found or codes != placed

    def _content_of(self, result: Result) -> Content:
        content: Content = []
        done = 0
        for (start, end), code in sorted(zip(result.placed, self._codes, strict=True), key=lambda each: each[0]):
            content += [result.text[done:start], code]
            done = end
        return [*content, result.text[done:]]


def _peeled(items: Content, partners: Partners) -> tuple[Content, Content, Content]:
    """Split off what stands before and after all the words, but for halves of pairs that end among them."""
    seen = [i for i, item in enumerate(items) if (item.strip() if isinstance(item, str) else item.role == "word")]
    before, body, after = items[: seen[0]], items[seen[0] : seen[-1] + 1], items[seen[-1] + 1 :]
    if isinstance(first := body[0], str):
        body[0] = first.lstrip()
        before.append(first.removesuffix(first.lstrip()))
    if isinstance(last := body[-1], str):
        body[-1] = last.rstrip()
        after.insert(0, last.removeprefix(last.rstrip()))
    halves = {partners[item] for item in body if isinstance(item, Code) and item in partners}
    body = [*(item for item in before if item in halves), *body, *(item for item in after if item in halves)]
    return [item for item in before if item not in halves], body, [item for item in after if item not in halves]
