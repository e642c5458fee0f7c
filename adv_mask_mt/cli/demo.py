"""`adv-mask-mt demo`: the real commands, one after another, on a synthetic corpus."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from adv_mask_mt.cli.main import parse
from adv_mask_mt.corpus.databin import MANIFEST_FILE
from adv_mask_mt.corpus.synthetic import write_corpus
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import read_lines

SIZES = {"train": 20_000, "valid": 200, "test": 300}
SHOWN = 4


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo-run"), metavar="DIR", help="default: demo-run")


def _typed(*words: object) -> str:
    return shlex.join(["adv-mask-mt", *map(str, words)])


def _command(*words: object) -> None:
    print(f"\n$ {_typed(*words)}", flush=True)
    args = parse([str(word) for word in words])
    if status := args.run(args):
        raise SystemExit(status)


def run(args: Namespace) -> None:
    out: Path = args.out
    text, data, translations = out / "synthetic", out / "data", out / "test.translated.en"
    if out.exists() and any(out.iterdir()) and not text.is_dir():
        raise InputError(f"{out} holds something other than a demo. Choose another --out.")
    print(f"Writing a synthetic German-English corpus, made by a small grammar, to {text}", flush=True)
    write_corpus(text, SIZES)

    if not (data / MANIFEST_FILE).exists():
        splits = [word for split in SIZES for word in (f"--{split}", text / split)]
        _command("prepare", "-s", "de", "-t", "en", *splits, "--vocab-size", 700, "--out", data)
    _command("train", data, "--recipe", "demo", "--out", out)
    translations.unlink(missing_ok=True)  # `translate` replaces no file in a model's folder
    _command("translate", out, "--input", text / "test.de", "--output", translations)
    columns = (read_lines(path) for path in (text / "test.de", translations, text / "test.en"))
    for source, translation, reference in list(zip(*columns, strict=True))[:SHOWN]:
        print(f"\n  source      {source}\n  translation {translation}\n  reference   {reference}")
    _command("score", "--hyp", translations, "--ref", text / "test.en")

    print(
        f"\nThat is the score on {SIZES['test']} unseen synthetic sentences. It shows that the tools work, and says "
        "nothing about real text. Try next:\n"
        f"  echo 'Den kleinen Hund hat die Katze gesehen.' | {_typed('translate', out)}\n"
        f"  {_typed('prepare', 'multi30k', '-s', 'en', '-t', 'de', '--out', 'runs/multi30k/data')}"
    )
