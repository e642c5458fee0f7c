"""The public name of `adv_mask_mt.scoring.scores`."""

from adv_mask_mt.scoring.scores import Score, Scores, score

__all__ = ["Score", "Scores", "score"]
