"""Holds one public import path, `adv_mask_mt.evaluation.scores`."""
