"""Scores for translations. Imports neither torch nor fairseq."""
