"""The input of `prepare`."""

from dataclasses import dataclass

from adv_mask_mt.text.parallel_text import Text


@dataclass(frozen=True)
class Corpus:
    """Parallel text, and the rules of its standard preparation if it has one."""

    source_lang: str
    target_lang: str
    train: Text
    valid: Text | None = None
    test: Text | None = None
    name: str | None = None  # of a named corpus, and of its pre-tokeniser
    max_words: int | None = None  # longer training pairs are dropped
    max_ratio: float | None = None  # and so are those whose sides differ more in length
    valid_every: int | None = None  # every n-th clean training pair is held out for validation
    valid_size: int | None = None  # or this many pairs are
    test_size: int | None = None  # pairs to hold out as the test set
    drop_leaked: bool = False  # whether to drop training pairs that repeat a validation or test sentence
    check_pairs: bool = False  # whether to drop copies, and refuse swapped and shifted pairs
    mono: tuple[Text | None, Text | None] = (None, None)  # text in the source language alone, and in the target
