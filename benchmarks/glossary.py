"""How many of a glossary's terms reach the output, and what that does to BLEU.

    python benchmarks/glossary.py MODEL DATA [--develop] [--shared] [--out FILE]

MODEL translates English to German. DATA holds the test set of Dinu et al. (2019): newstest2017.eng.xz,
newstest2017.deu.xz and wikt.727.terminology.tsv.xz. A term is present if the output holds it in any case, perhaps
with an ending or in a compound. It is exact if it stands there as whole words.
"""

import argparse
import re
from itertools import chain
from pathlib import Path

import adv_mask_mt
from adv_mask_mt.evaluation.scores import score
from adv_mask_mt.system.storage import write_text
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.glossary import Glossary
from adv_mask_mt.translate.memory import Pair
from adv_mask_mt.translate.segments import Span

DEVELOPMENT_LINES = 200  # the first of those with terms


class OwnTerms:
    """Gives each sentence the terms of its own line, so that the lines can still be translated in batches."""

    def __init__(self, lines: list[str], terms: list[list[Pair]]) -> None:
        self._glossaries = {_letters(line): Glossary(pairs) for line, pairs in zip(lines, terms, strict=True)}

    def find(self, sentence: str) -> list[Span]:
        letters = _letters(sentence)
        return next((glossary.find(sentence) for line, glossary in self._glossaries.items() if letters in line), [])


def _letters(text: str) -> str:
    return re.sub("[^A-Za-z]", "", text)


def read_terms(path: Path) -> list[tuple[int, list[Pair]]]:
    """The index of each line that has terms, and those."""
    rows = (line.rstrip().split("\t") for line in read_lines(path))
    return [(int(row[1]) - 1, list(zip(row[2::2], row[3::2], strict=True))) for row in rows]


def term_rate(translations: list[str], terms: list[list[Pair]], pattern: str) -> float:
    asked = [(text, re.escape(term)) for text, pairs in zip(translations, terms, strict=True) for _, term in pairs]
    return sum(bool(re.search(pattern.format(term), text, re.IGNORECASE)) for text, term in asked) / len(asked)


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
    plain = translator.translate(sources)
    translator.glossary = Glossary(chain.from_iterable(terms)) if args.shared else OwnTerms(sources, terms)
    guided = translator.translate(sources)

    print(f"{len(rows)} lines, {sum(map(len, terms))} terms")
    for name, translations in (("without", plain), ("with", guided)):
        present, exact = (term_rate(translations, terms, pattern) for pattern in ("{}", r"(?<!\w){}(?!\w)"))
        bleu = score(translations, references, language="de").bleu.score
        print(f"{name:8} present {present:6.1%}  exact {exact:6.1%}  BLEU {bleu:5.2f}")
    if args.out:
        lines = zip(sources, map(str, terms), plain, guided, strict=True)
        write_text(args.out, "".join("\n".join(each) + "\n\n" for each in lines))


if __name__ == "__main__":
    main()
