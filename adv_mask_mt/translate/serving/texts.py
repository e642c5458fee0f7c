"""One text of a request to /translate: its segments, and its share of the answer."""

import re
from collections.abc import Sequence
from typing import Any

from adv_mask_mt.translate.documents.document import Entry, open_document
from adv_mask_mt.translate.segments import Result, Segment
from adv_mask_mt.translate.serving.batching import Choices
from adv_mask_mt.translate.serving.fields import Order
from adv_mask_mt.translate.serving.wrapping import unwrapped


class Text:
    """Each line of plain text is translated as `translate` would, and keeps its line ending."""

    def __init__(self, text: str, order: Order, languages: tuple[str, str]) -> None:
        self._html = open_document("q.html", text.encode(), languages, "utf-8") if order.format == "html" else None
        if self._html:
            self.segments = self._html.segments
        else:
            parts = [*re.split(r"(\r\n?|\n)", unwrapped(text, languages[0]) if order.unwrap else text), ""]
            self.segments = [Segment(line, after=end) for line, end in zip(parts[::2], parts[1::2], strict=True)]

    def answer(self, found: Sequence[Choices]) -> dict[str, Any]:
        """The first alternative has each segment's second translation, and so on, with no repeats."""
        ranks = range(max(map(len, found), default=1))
        versions = [self._write([each[min(rank, len(each) - 1)] for each in found]) for rank in ranks]
        (best, *others), parts = dict.fromkeys(text for text, _ in versions), versions[0][1]
        return {
            "translatedText": best,
            "confidence": min((part.confidence for part in parts), default=1.0),
            "doubts": [*dict.fromkeys(doubt for part in parts for doubt in part.doubts)],
            "fromMemory": {part.from_memory for part in parts} == {True},
            "alternatives": others,
            "sentences": [sentence for each in found for sentence in each[0].sentences],
        }

    def _write(self, results: list[Result]) -> tuple[str, Sequence[Entry | Result]]:
        """The whole translation, and the parts of it that were translated."""
        if self._html:
            data, entries = self._html.write(results)
            return data.decode(), entries
        text = "".join(segment.laid_out(result.text) for segment, result in zip(self.segments, results, strict=True))
        return text, [result for result in results if result.sentences]
