"""`--update-seconds`: keeping a run to its planned time when the machine turns out faster or slower."""

from dataclasses import dataclass

SLACK = 0.05  # the share of the planned time by which a run may be early or late, and still follow its plan exactly
PAUSE_SECONDS, PAUSE_UPDATES = 60.0, 20  # a gap between updates that exceeds both is a pause, such as a laptop's sleep


@dataclass
class Pacer:
    """Gives the run's position in its plan, which drives the learning rate and ends the run at `planned`.

    The position is the number of updates made, held within SLACK of the number that the clock expects. So a slow run
    makes fewer updates and a fast one more, and both pass through the whole schedule of the learning rate.
    """

    planned: int  # updates
    update_seconds: float  # 0 ignores the clock
    expected: float = 0.0  # the updates that the time so far should have brought

    @property
    def active(self) -> bool:
        return bool(self.planned and self.update_seconds)

    def add(self, seconds: float) -> None:
        """Count the time of one update. 0 is an unknown time."""
        paused = seconds > max(PAUSE_SECONDS, PAUSE_UPDATES * self.update_seconds)
        self.expected += 1 if paused or not (seconds and self.active) else seconds / self.update_seconds

    def position(self, updates: int) -> int:
        if not self.active:
            return updates
        slack = SLACK * self.planned
        return round(min(max(updates, self.expected - slack), self.expected + slack))

    def last_update(self, updates: int) -> int:
        """The update that ends the run, if it keeps the planned pace from here."""
        return updates + max(0, self.planned - self.position(updates))
