"""The memory that a model of NLLB-600M's shape takes to import and to fine-tune. Its weights are random.

    python benchmarks/pretrained_memory.py --out DIR

footprint.py says what is measured. It needs 20 GB of disk.
"""

import argparse
import random
import string
from itertools import islice, product
from pathlib import Path

from footprint import footprint

PIECES, ROWS = 256_000, 256_206
WORDS, PAIRS, WORDS_A_LINE = 10_000, 2000, 25  # of the made-up text


def write_model(folder: Path) -> list[str]:
    """Each piece is a word of up to four letters, or the start of one. Return the words."""
    import transformers

    letters = string.ascii_lowercase
    words = ["".join(each) for size in range(1, 5) for each in product(letters, repeat=size)]
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "▁", *letters]
    words = list(islice(words, PIECES - len(symbols)))
    vocabulary = {symbol: row for row, symbol in enumerate([*symbols, *(f"▁{word}" for word in words)])}
    transformers.NllbTokenizer(vocabulary, [(f"▁{word[:-1]}", word[-1]) for word in words]).save_pretrained(folder)
    shape = {"layers": 12, "attention_heads": 16, "ffn_dim": 4096}
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in shape.items()}
    config = transformers.M2M100Config(vocab_size=ROWS, d_model=1024, **sizes)
    transformers.M2M100ForConditionalGeneration(config).save_pretrained(folder)
    return words


def write_text(folder: Path, words: list[str]) -> None:
    rng = random.Random(1)
    used = rng.sample(words, WORDS)
    for name, lines, length in (("train", PAIRS, WORDS_A_LINE), ("valid", 2, 3)):  # a random model never ends a line
        for language in ("en", "fur"):
            text = "".join(" ".join(rng.choices(used, k=length)) + "\n" for _ in range(lines))
            (folder / f"{name}.{language}").write_text(text)


def measure(*words: object) -> None:
    print(f"{words[0]}: {footprint('-m', 'adv_mask_mt', *words).memory / 1e9:.1f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    (out := parser.parse_args().out).mkdir(parents=True)
    write_text(out, write_model(out / "public"))
    languages, texts = ["-s", "en", "-t", "fur"], ["--train", out / "train", "--valid", out / "valid"]
    measure("prepare", *languages, *texts, "--no-check-pairs", "--out", out / "data")
    measure("import", out / "public", *languages, "--out", out / "model")
    measure("train", out / "data", "--from", out / "model", "--max-update", 3, "--out", out / "run")


if __name__ == "__main__":
    main()
