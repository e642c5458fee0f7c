"""BLEU, chrF and significance tests."""
