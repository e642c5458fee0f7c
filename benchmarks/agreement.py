"""Count the lines on which an imported T5's greedy search writes what transformers does, from English to German.

    python benchmarks/agreement.py MODEL... --input FILE [--lines 20]

transformers gets our limit on length and, like us, may not write `<unk>`. Each line on which they differ is printed.
"""

import argparse
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import transformers

import adv_mask_mt
from adv_mask_mt.convert.importing import import_public
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.engine import by_length_cap

PROMPT = "translate English to German: "


def compare(name: str, lines: list[str], folder: Path) -> None:
    import_public(name, ("en", "de"), folder, lambda _: None)
    ours = adv_mask_mt.load(folder, beam=1)
    codec = Codec.load(folder)
    sources = [codec.encode_source(line) for line in lines]
    found = dict(ours.engine.search(sources))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model, equal = transformers.AutoModelForSeq2SeqLM.from_pretrained(name), 0
    for cap, rows in by_length_cap(sources).items():
        batch = tokenizer([PROMPT + lines[row] for row in rows], padding=True, return_tensors="pt")
        written = model.generate(**batch, max_new_tokens=cap, num_beams=1, suppress_tokens=[tokenizer.unk_token_id])
        for row, theirs in zip(rows, tokenizer.batch_decode(written, skip_special_tokens=True), strict=True):
            if (text := codec.decode_target(found[row][0].pieces)) == theirs:
                equal += 1
            else:
                print(f"line {row + 1}\n  transformers: {theirs!r}\n  ours: {text!r}")
    print(f"{name}: {equal} of {len(lines)} lines are equal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--input", type=Path, required=True, help="English text")
    parser.add_argument("--lines", type=int, default=20)
    args = parser.parse_args()
    for name in args.models:
        with TemporaryDirectory() as scratch:
            compare(name, [*islice(read_lines(args.input), args.lines)], Path(scratch, "model"))


if __name__ == "__main__":
    main()
