"""How many of a glossary's terms reach the output, and what that does to BLEU.

    python benchmarks/glossary.py MODEL DATA [--develop] [--shared] [--out FILE]

MODEL translates English to German. DATA holds the test set of Dinu et al. (2019): newstest2017.eng.xz,
newstest2017.deu.xz and wikt.727.terminology.tsv.xz. A term counts if the output has it as whole words, in any case.
"""

import argparse
import re
from pathlib import Path

import adv_mask_mt
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.system.storage import write_text
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.glossary import Glossary
from adv_mask_mt.translate.memory import Pair

DEVELOPMENT_LINES = 200  # the first of those with terms


def read_terms(path: Path) -> list[tuple[int, list[Pair]]]:
    """The index of each line that has terms, and those."""
    rows = (line.rstrip().split("\t") for line in read_lines(path))
    return [(int(row[1]) - 1, list(zip(row[2::2], row[3::2], strict=True))) for row in rows]


def term_rate(translations: list[str], terms: list[list[Pair]]) -> float:
    asked = [(text, term) for text, pairs in zip(translations, terms, strict=True) for _, term in pairs]
    return sum(bool(re.search(rf"(?i)(?<!\w){re.escape(term)}(?!\w)", text)) for text, term in asked) / len(asked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--develop", action="store_true", help=f"score the first {DEVELOPMENT_LINES}, not the rest")
    parser.add_argument("--shared", action="store_true", help="one glossary of all the terms, not each line's own")
    parser.add_argument("--out", type=Path, help="write each line's source, terms and two translations here")
    args = parser.parse_args()

    rows = read_terms(args.data / "wikt.727.terminology.tsv.xz")
    rows = rows[:DEVELOPMENT_LINES] if args.develop else rows[DEVELOPMENT_LINES:]
    english, german = (list(read_lines(args.data / f"newstest2017.{name}.xz")) for name in ("eng", "deu"))
    sources, references = ([lines[index] for index, _ in rows] for lines in (english, german))
    terms = [pairs for _, pairs in rows]

    translator = adv_mask_mt.load(args.model)
    plain, guided = translator.translate(sources), []
    if args.shared:
        translator.glossary = Glossary(pair for pairs in terms for pair in pairs)
        guided = translator.translate(sources)
    else:
        for source, pairs in zip(sources, terms, strict=True):
            translator.glossary = Glossary(pairs)
            guided += translator.translate([source])

    print(f"{len(rows)} lines, {sum(map(len, terms))} terms")
    for name, translations in (("without", plain), ("with", guided)):
        scores, rate = score(translations, references, language="de"), term_rate(translations, terms)
        print(f"{name:8} terms {rate:6.1%}  BLEU {scores.bleu.score:5.2f}  chrF {scores.chrf.score:5.2f}")
    if args.out:
        lines = zip(sources, map(str, terms), plain, guided, strict=True)
        write_text(args.out, "".join("\n".join(each) + "\n\n" for each in lines))


if __name__ == "__main__":
    main()
