"""Translate with some of a run's checkpoints, in one process of the toolkit's own venv."""

import json
import pickle
import sys
from importlib import import_module, metadata

name, job, series = pickle.load(sys.stdin.buffer)
toolkit = import_module(f"toolkits.{name}")
for output, saved in series.items():
    if not output.exists():
        lines = toolkit.translate(job, saved)
        if name != "ours":  # which joins its subwords itself, in the same way
            lines = [line.replace(" ", "").replace("▁", " ").strip() for line in lines]
        output.write_text("".join(f"{line}\n" for line in lines), "utf-8")
torch = next((each.version for each in metadata.distributions(name="torch")), None)
facts = {"version": metadata.version(toolkit.PACKAGE), "torch": torch, "parameters": toolkit.parameters(job, saved[-1])}
job.folder.with_name("facts.json").write_text(json.dumps(facts))
