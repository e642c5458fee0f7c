"""Faster ways to compute what fairseq's layers compute. None changes a weight's name, a checkpoint or inference."""
