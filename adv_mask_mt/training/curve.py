"""`--chrf-points`: the chrF of a fixed sample of validation pairs, a few times in a training, for `report` to draw.

Greedy search draws no random numbers, and the update's number alone says when a point is due. So the curve changes no
weight, and a resumed run records the same points.
"""

import math
import random
from argparse import Namespace
from functools import cached_property
from typing import Any

from fairseq import utils
from fairseq.trainer import Trainer
from torch import Tensor

from adv_mask_mt.training.schedule import can_translate

SAMPLE_TOKENS = 8000  # of both sides together, so that a stage in the other direction draws the same pairs
LONGEST = 200  # tokens on a side of a pair in the sample
BATCH = 128  # pairs
PARTS = 10  # of the sample. Their scores tell a change from chance
SPACING = 50  # for each token of the sample, batches of at least this many are trained on between two points


class ChrfCurve:
    """Adds a line of the kind `chrf` to `--metrics-file` for each point. Only the first worker translates."""

    def __init__(self, trainer: Trainer, planned: int) -> None:
        """`planned` is the number of updates before any pacing."""
        self.trainer, self.planned = trainer, planned
        self.task: Any = trainer.task
        self.pairs = self.task.datasets.get(trainer.cfg.dataset.valid_subset.split(",")[0])

    def after_update(self) -> None:
        updates = self.trainer.get_num_updates()
        wanted = self.task.cfg.chrf_points and self.task.cfg.metrics_file and self.trainer.is_data_parallel_master
        if wanted and can_translate(self.task.cfg, updates, self.task.lead) and self._rows and self._is_due(updates):
            self.trainer.record("chrf", updates, self._measure())

    def _is_due(self, updates: int) -> bool:
        """At even intervals, and at the end in the place of the nearest."""
        left = (self.trainer.cfg.optimization.max_update or math.inf) - updates
        if left <= 0:
            return updates >= self._interval / 2
        return updates % self._interval == 0 and left >= self._interval / 2

    @cached_property
    def _interval(self) -> int:
        cfg, tokens = self.trainer.cfg, sum(map(self._tokens, self._rows))
        batch = cfg.dataset.max_tokens or cfg.dataset.batch_size * tokens / len(self._rows) / 2
        update = batch * cfg.optimization.update_freq[-1] * self.trainer.data_parallel_world_size
        return math.ceil(max(self.planned / self.task.cfg.chrf_points, SPACING * tokens / update))

    @cached_property
    def _rows(self) -> list[int]:
        longest, rows, tokens = min(LONGEST, *self.task.max_positions()), [], 0
        for row in random.Random(1).sample(range(len(self.pairs or ())), len(self.pairs or ())):
            if tokens >= SAMPLE_TOKENS:
                break
            if max(self.pairs.size(row)) <= longest:
                rows.append(row)
                tokens += self._tokens(row)
        return sorted(rows, key=self._tokens)

    def _tokens(self, row: int) -> int:
        return int(sum(self.pairs.size(row)))

    def _measure(self) -> dict[str, Any]:
        from adv_mask_mt.evaluation.counts import METRICS, Scorer

        found: dict[int, Tensor] = {}
        for start in range(0, len(self._rows), BATCH):
            found |= self._translate(self._rows[start : start + BATCH])
        hypotheses = [self._text(found[row]) for row in self._rows]
        counts = Scorer("none").count(hypotheses, [self._text(self.pairs[row]["target"]) for row in self._rows])["chrf"]
        parts = [counts[start::PARTS] for start in range(min(PARTS, len(counts)))]
        whole, *scores = (round(METRICS["chrf"](part.sum(axis=0).tolist()), 2) for part in (counts, *parts))
        return {"chrf": whole, "pairs": len(counts), "parts": scores}

    def _translate(self, rows: list[int]) -> dict[int, Tensor]:
        batch = self.pairs.collater([self.pairs[row] for row in rows])
        batch = utils.apply_to_sample(lambda tensor: tensor.to(self.trainer.device), batch)
        models = [self.trainer.get_model()]  # not its DDP wrapper, which would wait for the other workers
        options = Namespace(beam=1, unkpen=math.inf, max_len_b=batch["target"].size(1) * 5 // 4)
        beams = self.task.inference_step(self.task.build_generator(models, options), models, batch)
        return {row: beam[0]["tokens"] for row, beam in zip(batch["id"].tolist(), beams, strict=True)}

    def _text(self, tokens: Tensor) -> str:
        pieces = self.task.target_dictionary.string(tokens)
        if codec := self.task.data.vocabulary.codec_for(self.task.cfg.source_lang, self.task.cfg.target_lang):
            return codec.decode_target(pieces.split(), False)
        return pieces.replace("@@", "").replace("▁", "")  # chrF ignores spaces
