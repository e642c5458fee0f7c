"""Say whether each run's policy learnt, from the second half of its log: python learnt.py RUN ..."""

import json
import statistics
import sys
from pathlib import Path

from tabulate import tabulate

FIGURES = ("policy_entropy", "mask_rate", "learned_reward", "random_reward")


def summary(run: Path) -> list[object]:
    records = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    records = [each for each in records if each["kind"] == "train_inner" and "policy_entropy" in each]
    records = records[len(records) // 2 :]
    means = [statistics.mean(each[name] for each in records if name in each) for name in FIGURES]
    leads = [each["learned_reward"] - each["random_reward"] for each in records if "learned_reward" in each]
    return [run.name, *means, statistics.mean(leads) * len(leads) ** 0.5 / statistics.stdev(leads)]


if __name__ == "__main__":
    rows = [summary(Path(run)) for run in sys.argv[1:]]
    print(tabulate(rows, ["run", *FIGURES, "lead, in standard errors"], floatfmt=".3f"))
