"""Faster and corrected forms of fairseq's optimisers."""
