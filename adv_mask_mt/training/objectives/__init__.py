"""The named losses that a training step adds up. `schedule.phase_at` says which of them an update uses.

A new one is a module with `compute(criterion, batch) -> Loss` and the `FIGURES` that it logs, and a line here.
"""

from adv_mask_mt.training.objectives import lm, mass, mlm, translation

OBJECTIVES = {"mlm": mlm, "translation": translation, "mass": mass, "lm": lm}
