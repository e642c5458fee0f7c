"""fairseq infers the languages by splitting file names at "-", which misreads a tag such as de-CH."""

from collections.abc import Callable, Sequence
from pathlib import Path

from adv_mask_mt.corpus.databin import DataBin


def from_manifest(stock: Callable[[str], Sequence[str | None]], path: str) -> Sequence[str | None]:
    manifest = DataBin(Path(path)).manifest()
    return (manifest.source_lang, manifest.target_lang) if manifest else stock(path)
