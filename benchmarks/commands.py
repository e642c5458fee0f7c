"""Time every command on a small input and on a large one, with its peak memory. Run it on an idle machine.

    python benchmarks/commands.py RUN CORPORA [--only prepare translate ...] [--large 100000]

RUN is a German to English run, such as the tutorial's. CORPORA has the folders `tatoeba` and `semeval2010_task8`, as
docs/development.md describes them. footprint.py says what is measured.
"""

import argparse
import csv
import json
import random
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

import openpyxl
from footprint import footprint

SMALL, VALID = 1000, 200  # pairs
Row = tuple[str, str, list[object]]  # the work, the size of its input, and Python's arguments


def lines(count: int) -> str:
    return f"{count:,} line{'s' * (count > 1)}"


def command(*words: object) -> list[object]:
    return ["-m", "adv_mask_mt", *words]


class Commands:
    """Each public method yields the rows of one command. What it makes on the way is not timed."""

    def __init__(self, run: Path, corpora: Path, folder: Path, large: int) -> None:
        self.run, self.corpora, self.folder, self.large = run, corpora, folder, large
        with zipfile.ZipFile(corpora / "tatoeba" / "deu-eng.zip") as archive:
            rows = archive.read("deu.txt").decode().splitlines()
        self.pairs = [tuple(line.split("\t")[1::-1]) for line in random.Random(1).sample(rows, large)]

    def prepare(self) -> Iterator[Row]:
        for kind in ("text", "csv", "jsonl", "tmx", "xlsx"):
            for size in (SMALL, self.large):
                yield f"`prepare`, {kind}", f"{size:,} pairs", self._preparing(kind, size, f"{kind}{size}")

    def train(self) -> Iterator[Row]:
        for size in (SMALL, self.large):
            words = self._data(size), "--max-update", 10, "--out", self.folder / f"run{size}"
            yield "`train --max-update 10`", f"{size:,} pairs", command("train", *words)

    def translate(self) -> Iterator[Row]:
        footprint(*command("translate", self.run, "--input", self._text(1)))  # fills the cache
        for size in (1, self.large):
            yield "`translate RUN`", lines(size), command("translate", self.run, "--input", self._text(size))
        yield "Python's `load`", "", ["-c", "import sys, adv_mask_mt; adv_mask_mt.load(sys.argv[1])", self.run]

    def serve(self) -> Iterator[Row]:
        for size in (16, self.large // 100):
            script = Path(__file__).with_name("serve_speed.py")
            yield "`serve_speed.py`", lines(size), [script, self.run, self._text(size), "--lines", size]

    def export(self) -> Iterator[Row]:
        model = self.folder / "export"
        yield "`export`", "", command("export", self.run, "--out", model)
        for size in (1, self.large // 10):
            yield "`translate EXPORT`", lines(size), command("translate", model, "--input", self._text(size))

    def score(self) -> Iterator[Row]:
        for size in (SMALL, self.large):
            source, reference = self._text(size), self._text(size, "en")
            yield (
                "`score`, two systems",
                lines(size),
                command("score", "--hyp", source, reference, "--ref", reference),
            )

    def compare(self) -> Iterator[Row]:
        for size in (SMALL, self.large):
            runs = "--recipes", "demo", "fast", "--seeds", 1, 2, "--split", "valid", "--max-update", 10
            words = self._data(size), *runs, "--out", self.folder / f"compared{size}"
            yield "`compare`, four runs of 10 updates", f"{size:,} pairs", command("compare", *words)

    def report(self) -> Iterator[Row]:
        yield "`report`", "", command("report", self.run, "--out", self.folder / "report.html")

    def masks(self) -> Iterator[Row]:
        for size in (SMALL, self.large):
            run = self.folder / f"policy{size}"
            footprint(*command("train", self._data(size), "--recipe", "demo", "--max-update", 10, "--out", run))
            yield "`masks`", f"{size:,} pairs", command("masks", run, "--out", self.folder / f"masks{size}.html")

    def causal(self) -> Iterator[Row]:
        data, run, corpus = self.folder / "tagged", self.folder / "tagger", self.corpora / "semeval2010_task8"
        yield "`causal prepare`", "SemEval", command("causal", "prepare", "semeval", "--from", corpus, "--out", data)
        words = data, "--encoder", "words", "--max-epoch", 1, "--out", run
        yield "`causal train`, an epoch of `words`", "SemEval", command("causal", "train", *words)
        yield "`causal evaluate`", "SemEval", command("causal", "evaluate", run)
        for size in (1, self.large // 10):
            words = run, "--input", self._text(size, "en")
            yield "`causal extract`", lines(size), command("causal", "extract", *words)

    def _text(self, size: int, language: str = "de") -> Path:
        path = self.folder / f"{size}.{language}"
        path.write_text("".join(f"{pair[language == 'en']}\n" for pair in self.pairs[:size]), encoding="utf-8")
        return path

    def _data(self, size: int) -> Path:
        if not (self.folder / f"text{size}").exists():
            footprint(*self._preparing("text", size, f"text{size}"))
        return self.folder / f"text{size}"

    def _preparing(self, kind: str, size: int, out: str) -> list[object]:
        if kind == "text":
            files = [self._text(size), self._text(size, "en")]
        else:
            files = [self.folder / f"{size}.{kind}"]
            WRITERS[kind](files[0], self.pairs[:size])
        return command(
            "prepare", "-s", "de", "-t", "en", "--train", *files, "--valid-size", VALID, "--out", self.folder / out
        )


def write_csv(path: Path, pairs: list[tuple[str, ...]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("de", "en"), *pairs])


def write_jsonl(path: Path, pairs: list[tuple[str, ...]]) -> None:
    path.write_text("".join(json.dumps({"de": source, "en": target}) + "\n" for source, target in pairs))


def write_tmx(path: Path, pairs: list[tuple[str, ...]]) -> None:
    unit = '<tu><tuv xml:lang="de"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>\n'
    units = "".join(unit.format(*map(escape, pair)) for pair in pairs)
    path.write_text(f'<tmx version="1.4"><header/><body>\n{units}</body></tmx>', encoding="utf-8")


def write_xlsx(path: Path, pairs: list[tuple[str, ...]]) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in (("de", "en"), *pairs):
        sheet.append(row)
    workbook.save(path)


WRITERS: dict[str, Callable[..., None]] = {"csv": write_csv, "jsonl": write_jsonl, "tmx": write_tmx, "xlsx": write_xlsx}
NAMES = [name for name in vars(Commands) if not name.startswith("_")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--large", type=int, default=100_000, help="pairs or lines in a large input")
    args = parser.parse_args()
    print("| Work | Input | Seconds | Peak MB |\n|---|---|--:|--:|")
    with TemporaryDirectory() as folder:
        commands = Commands(args.run, args.corpora, Path(folder), args.large)
        for name in sorted(args.only, key=NAMES.index):
            for work, size, arguments in getattr(commands, name)():
                seconds, memory = footprint(*arguments)
                print(f"| {work} | {size} | {seconds:.1f} | {memory / 1e6:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
