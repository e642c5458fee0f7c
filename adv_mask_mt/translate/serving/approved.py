"""The server's memory: its close matches, and the corrections that add to it."""

import asyncio
from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException

from adv_mask_mt.errors import InputError
from adv_mask_mt.translate.matches import Matcher
from adv_mask_mt.translate.memory import Memory, Pair
from adv_mask_mt.translate.segments import Sentence
from adv_mask_mt.translate.serving.corrections import Corrections
from adv_mask_mt.translate.translator import Translator


class Approved:
    def __init__(self, translator: Translator, corrections: Corrections | None) -> None:
        """Corrections join the translator's memory, and win over what it held."""
        self._memory = translator.memory if isinstance(translator.memory, Memory) else Memory()
        self._corrections = corrections
        if corrections:
            self._memory.add(corrections.pairs)
            translator.memory = self._memory
        self._matcher = Matcher(self._memory)
        self._saving = asyncio.Lock()  # the memory must take corrections in the file's order

    async def correct(self, pairs: Sequence[Pair]) -> None:
        assert self._corrections
        async with self._saving:
            try:
                await asyncio.to_thread(self._corrections.save, pairs)
            except (InputError, OSError) as error:
                cause = getattr(error, "strerror", None) or error
                raise HTTPException(503, f"the file of corrections cannot be written: {cause}") from error
            self._memory.add(pairs)
            self._matcher.add(pairs)

    def describe(self, texts: list[list[Sentence]], with_matches: bool) -> list[list[dict[str, Any]]]:
        """Each text's sentences as the API gives them."""
        return [[self._described(sentence, with_matches) for sentence in text] for text in texts]

    def _described(self, sentence: Sentence, with_match: bool) -> dict[str, Any]:
        match = self._matcher.closest(sentence.source) if with_match and not sentence.from_memory else None
        return {
            "source": sentence.source,
            "translation": sentence.translation,
            "confidence": sentence.confidence,
            "doubts": sentence.doubts,
            "deservesALook": sentence.deserves_a_look,
            "fromMemory": sentence.from_memory,
            "match": match and match._asdict(),
        }
