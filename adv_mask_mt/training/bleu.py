"""`--eval-bleu` for languages that are written without spaces."""

import re
from itertools import islice
from typing import Any

from fairseq.tasks.translation import TranslationTask

from adv_mask_mt.text.spacing import is_unspaced

BLEU_SAMPLE = 200  # references of each validation set that show whether the text has spaces
_CHARACTER = re.compile(r"UNKNOWNTOKENIN(?:REF|HYP)|<0x[0-9A-F]{2}>|\S")  # fairseq's `<unk>` and a byte count as one


class BleuDetokenizer:
    """Stands in for the task's `tokenizer`, which prepares both sides for BLEU.

    It spaces out text that has no spaces, which fairseq's fixed tokeniser would score 0. The validation sets decide,
    and not a batch, so that all batches and all workers count alike.
    """

    def __init__(self, task: TranslationTask) -> None:
        self.inner: Any = task.tokenizer
        self.by_character = False
        self.by_character = is_unspaced(
            self.decode(task.target_dictionary.string(tokens, task.cfg.eval_bleu_remove_bpe))
            for split, dataset in task.datasets.items()
            if not split.startswith("train")
            for tokens in islice(getattr(dataset, "tgt", None) or (), BLEU_SAMPLE)
        )

    def decode(self, text: str) -> str:
        text = self.inner.decode(text) if self.inner else text
        return " ".join(_CHARACTER.findall(text)) if self.by_character else text
