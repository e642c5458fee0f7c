"""Catching pairs that are no translations. Each check judges from the corpus itself, and knows no language."""
