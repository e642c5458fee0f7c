"""manifest.json, which marks a folder as finished prepared data. This module is quick to import."""

from dataclasses import dataclass
from pathlib import Path

from adv_mask_mt.system.storage import Format

MANIFEST_FILE = "manifest.json"
DATA_FORMAT = Format("data", 1)


@dataclass(frozen=True)
class Manifest:
    """The fields that later commands rely on. The rest of the file is a report for the user."""

    source_lang: str
    target_lang: str


def read_manifest(folder: Path) -> Manifest | None:
    """Return None if `folder` has no manifest, as after `fairseq-preprocess`. A damaged or newer one is refused."""
    return DATA_FORMAT.read(folder / MANIFEST_FILE, Manifest) if (folder / MANIFEST_FILE).exists() else None
