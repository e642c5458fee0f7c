"""The toolkits that time_to_bleu.py compares, one module each. A module has:

    PACKAGE                the distribution whose version is reported
    INSTALL                the arguments of each `pip install` that fills its venv; none if it runs in ours
    RATES                  a peer's learning rates to search
    LOSS                   a pattern that finds the validation loss in a peer's log
    command(job)           writes any configuration, and returns the arguments of `python` that train
    checkpoints(folder)    what training has saved
    translate(job, saved)  the validation set as subwords, from the last of `saved` or from an average that ends there
    parameters(job, path)  the number of trained weights in a checkpoint

The last two run in the toolkit's own venv, so a module imports its toolkit inside them.
"""

from dataclasses import dataclass, field
from pathlib import Path

LAYERS, WIDTH, FEED_FORWARD, HEADS = 2, 128, 256, 4
BATCH_TOKENS = 1536
BEAM, MAX_LENGTH = 5, 60  # the longest reference has 47 subwords


@dataclass(frozen=True)
class Job:
    data: Path  # the output of `adv-mask-mt prepare`
    pieces: Path  # the same subwords as text: train.de, train.en, valid.de, valid.en and vocab.txt
    folder: Path
    threads: int
    rate: float | None = None
    updates: int = 10**6
    seconds: float = 0  # that ours plans for. A peer is stopped from outside
    seed: int = 1
    warm_up: int = 400
    save_every: int = 100
    validate: bool = False  # once, after the last update
    device: str = "cpu"
    flags: list[str] = field(default_factory=list)  # for our own entry


def to_average(saved: list[Path], most: int) -> list[Path]:
    """The last `most` checkpoints, but only from the last quarter of training, since older ones would do harm."""
    return saved[-max(1, min(most, len(saved) // 4)) :]
