"""Tagging causes and effects, trained against the masks of `masking/`. Needs the extra `causal`; imports no fairseq."""
