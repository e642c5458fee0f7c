"""The record that marks a folder as finished prepared data. Light to import."""

from adv_mask_mt.system.storage import Format

MANIFEST_FILE = "manifest.json"
DATA_FORMAT = Format("data", 1)
