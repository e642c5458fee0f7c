"""fairseq infers the languages by splitting file names at "-", which misreads a tag such as de-CH."""

from collections.abc import Callable, Sequence
from pathlib import Path

from adv_mask_mt.corpus.manifest import read_manifest


def from_manifest(stock: Callable[[str], Sequence[str | None]], path: str) -> Sequence[str | None]:
    manifest = read_manifest(Path(path))
    return (manifest.source_lang, manifest.target_lang) if manifest else stock(path)
