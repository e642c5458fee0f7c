"""Translating text with an engine that it is given, and serving it. Nothing here imports torch or fairseq."""
