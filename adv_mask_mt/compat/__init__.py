"""Patches that make fairseq run on today's Python and torch. Imported at start-up, so this file stays empty."""
