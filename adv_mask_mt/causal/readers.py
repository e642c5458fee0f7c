"""Reading the tagged corpora."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from adv_mask_mt.causal.sentences import TAGS, Sentence, find_words
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import read_members
from adv_mask_mt.text.reader import COMPRESSED_SUFFIXES, read_lines

logger = logging.getLogger(__name__)

CORPORA = ("semeval", "scite", "timebank", "conll")
_CONLL_NAMES = {"train": "train", "test": "test", **dict.fromkeys(("valid", "validation", "val", "dev"), "valid")}

Parts = dict[str, list[list[Sentence]]]  # by split: groups of sentences, such as documents, that must stay together
Link = tuple[Sequence[int], Sequence[int]]  # the positions of a cause's words, and those of its effect's


class Reader:
    """Has a method for each of CORPORA. A split that the method leaves out is to be cut from `train`."""

    def __init__(self, source: Path, encoding: str | None = None) -> None:
        self.source, self.encoding = source, encoding
        self.notes: Counter[str] = Counter()  # what was counted or changed on the way

    def semeval(self) -> Parts:
        names = {"train": "TRAIN_FILE.TXT", "test": "TEST_FILE_FULL.TXT"}
        return {split: [[each] for each in self._semeval(*self._only_file(name))] for split, name in names.items()}

    def scite(self) -> Parts:
        names = {"train": "train-corpus.xml", "test": "test-corpus.xml"}
        return {split: [[each] for each in self._scite(*self._only_file(name))] for split, name in names.items()}

    def timebank(self) -> Parts:
        """The CAT form alone is read, because TimeML marks neither words nor sentences."""
        documents = []
        for name, lines in self._files(min(self.source.rglob("*CAT.zip"), default=self.source), "*.xml"):
            try:
                documents.append(self._cat(_parse_xml(name, lines)))
            except (KeyError, IndexError) as error:
                raise InputError(f"{name}: not a whole document in the CAT format (it lacks {error})") from error
        if not documents:
            raise InputError(f"{self.source}: has no .xml files. Pass Causal-TimeBank-CAT.zip, not the TimeML form.")
        return {"train": documents}

    def conll(self) -> Parts:
        """One file, which is split; or a folder with train.*, and perhaps valid.* and test.*."""
        if not self.source.is_dir():
            return {"train": [[each] for each in self._conll(self.source)]}
        paths: dict[str, Path] = {}
        for path in sorted(filter(Path.is_file, self.source.glob("[!.]*"))):
            if not (split := _CONLL_NAMES.get(path.name.split(".")[0].lower())):
                logger.warning(f"warning: {path} is not read, since it is not called train.*, valid.* or test.*")
            elif paths.setdefault(split, path) != path:
                raise InputError(f"{self.source}: holds both {paths[split].name} and {path.name}. Keep only one.")
        if "train" not in paths:
            raise InputError(f"{self.source}: has no train.*. Name your files train, valid and test, or pass one file.")
        if "test" not in paths:
            logger.warning(f"warning: {self.source} has no test.*, so a tagger can be scored only with --split valid")
        return {"test": []} | {split: [[each] for each in self._conll(path)] for split, path in paths.items()}

    def _files(self, place: Path, pattern: str) -> list[tuple[str, list[str]]]:
        """The name and the lines of each file that matches, at any depth in a folder or an archive."""

        def wanted(path: str) -> bool:
            name = PurePosixPath(path).name
            return not name.startswith(".") and any(fnmatch(name, pattern + end) for end in ("", *COMPRESSED_SUFFIXES))

        if place.is_dir():
            paths = sorted(path for path in place.rglob("*") if path.is_file() and wanted(path.name))
            return [(str(path), list(read_lines(path, self.encoding))) for path in paths]
        if not place.exists() or place.suffix.lower() in (".txt", ".xml"):
            raise InputError(f"{place}: not a folder or an archive. Name the one that holds the whole corpus.")
        return sorted((f"{place}: {name}", list(lines)) for name, lines in read_members(place, wanted, self.encoding))

    def _only_file(self, name: str) -> tuple[str, list[str]]:
        if len(found := self._files(self.source, name)) != 1:
            raise InputError(f"{self.source}: must hold one {name}, and has {' and '.join(dict(found)) or 'none'}")
        return found[0]

    def _tagged(self, words: Sequence[str], links: Sequence[Link]) -> Sentence:
        """A word has one tag, so a span that overlaps an earlier one is lost. The causes go first."""
        causes, effects = (sorted({tuple(link[side]) for link in links}) for side in (0, 1))
        both = sum(any(set(effect) & set(cause) for cause in causes) for effect in effects)
        self.notes["spans that are both a cause and an effect, tagged as causes"] += both
        tags = ["O"] * len(words)
        for role, spans in (("Cause", causes), ("Effect", effects)):
            for span in spans:
                if all(tags[position] == "O" for position in span):
                    for position in span:
                        tags[position] = f"I-{role}" if position - 1 in span else f"B-{role}"
        return Sentence(tuple(words), tuple(tags))

    def _from_markup(self, marked: str, label: str, where: str) -> Sentence:
        """SemEval and SCITE mark phrases as <e1>...</e1>, and pair them in a label such as Cause-Effect(e2,e1)."""
        parts = re.split(r"<(/?e\d+)>", marked)  # text and marks in turn
        text = "".join(parts[::2])
        edges = {parts[index]: len("".join(parts[:index:2])) for index in range(1, len(parts), 2)}
        if not (places := find_words(text)):
            raise InputError(f"{where}: the sentence is empty")

        def positions(name: str) -> list[int]:
            first, last = edges.get(name, len(text)), edges.get(f"/{name}", 0)
            if not (found := [index for index, (start, end) in enumerate(places) if start < last and first < end]):
                raise InputError(f"{where}: the label names {name}, and the sentence has no <{name}>...</{name}>")
            return found

        pairs = re.findall(r"\(\s*(e\d+)\s*,\s*(e\d+)\s*\)", label) if label.startswith("Cause-Effect") else []
        if label.startswith("Cause-Effect") and not pairs:
            raise InputError(f"{where}: the label {label!r} does not say which phrase is the cause")
        links = [(positions(cause), positions(effect)) for cause, effect in pairs]
        return self._tagged([text[start:end] for start, end in places], links)

    def _semeval(self, name: str, lines: list[str]) -> Iterator[Sentence]:
        rows = (row for row in enumerate(map(str.strip, lines), 1) if row[1] and not row[1].startswith("Comment"))
        for number, line in rows:
            where = f"{name}, line {number}"
            if not (numbered := re.fullmatch(r'\d+\s+"(.*)"', line)):
                raise InputError(f"{where}: expected a number, a tab and a sentence in quotes")
            _, label = next(rows, (0, ""))
            if not re.fullmatch(r"Other|\w+-\w+\(e[12],e[12]\)", label):
                raise InputError(f"{where}: the next line must name a relation, such as Cause-Effect(e1,e2) or Other")
            yield self._from_markup(numbered[1], label, where)

    def _scite(self, name: str, lines: list[str]) -> Iterator[Sentence]:
        for item in _parse_xml(name, lines).iter("item"):
            where, label = f"{name}, item {item.get('id')}", item.get("label", "")
            if not label.startswith(("Cause-Effect", "Non-Causal")):
                raise InputError(f"{where}: the label must be Cause-Effect(...) or Non-Causal, not {label!r}")
            # Three published sentences have a slip: a closing mark with no slash, or an entity with no ampersand.
            marked, unclosed = re.subn(r"(<(e\d+)>[^<]*)<\2>", r"\1</\2>", item.findtext("sentence", ""))
            marked, unopened = re.subn(r"\blt;(?=e\d+>)", "<", marked)
            self.notes["mistyped marks, repaired"] += unclosed + unopened
            yield self._from_markup(marked, label, where)

    def _cat(self, document: ElementTree.Element) -> list[Sentence]:
        words: dict[str, list[str]] = {}  # by sentence
        places = {}  # of each token: its sentence, and its position there
        for token in document.iter("token"):
            sentence = words.setdefault(token.attrib["sentence"], [])
            places[token.attrib["id"]] = token.attrib["sentence"], len(sentence)
            sentence.append(token.text or "")
        if not words:
            raise KeyError("token")
        events = {event.attrib["id"]: [places[each.attrib["id"]] for each in event] for event in document.iter("EVENT")}

        links: dict[str, list[Link]] = {name: [] for name in words}
        self.notes.update({"documents": 1, "causal links": len(document.findall(".//CLINK"))})
        for link in document.iter("CLINK"):
            ends = {end.tag: events[end.attrib["id"]] for end in link}
            cause, effect = ends["source"], ends["target"]
            if len({name for name, _ in cause + effect}) > 1:
                self.notes["causal links across sentences, dropped"] += 1
            else:
                links[cause[0][0]].append(([place for _, place in cause], [place for _, place in effect]))
        return [self._tagged(words[name], links[name]) for name in words]

    def _conll(self, path: Path) -> Iterator[Sentence]:
        known = {tag.casefold(): tag for tag in TAGS}
        rows: list[tuple[str, str]] = []  # the words of this sentence, with their tags
        for number, line in enumerate([*map(str.strip, read_lines(path, self.encoding)), ""], 1):
            columns = [column.strip() for column in re.split(r"\t+" if "\t" in line else r"\s+", line)]
            if not line or line.startswith("-DOCSTART-"):
                if rows:
                    yield Sentence(*zip(*rows, strict=True))
                rows = []
            elif not rows and _is_comment(line, columns):
                self.notes["comment lines, skipped"] += 1
            elif len(columns) != 2:
                raise InputError(f"{path}, line {number}: expected two columns, a word and its tag, not {len(columns)}")
            elif (tag := known.get(columns[1].casefold())) is None:
                raise InputError(f"{path}, line {number}: unknown tag {columns[1]!r}. The tags are: {', '.join(TAGS)}")
            elif tag.startswith("I-") and not (rows and rows[-1][1][2:] == tag[2:]):
                rows.append((columns[0], f"B-{tag[2:]}"))
                self.notes["I- tags that begin a span, changed to B-"] += 1
            else:
                rows.append((columns[0], tag))


def _parse_xml(name: str, lines: list[str]) -> ElementTree.Element:
    try:
        return ElementTree.fromstring("\n".join(lines))
    except ElementTree.ParseError as error:
        raise InputError(f"{name}: not valid XML ({error})") from error


def _is_comment(line: str, columns: Sequence[str]) -> bool:
    """True for a line that begins with #, unless a tab or a final tag shows that it holds a word."""
    if not line.startswith("#") or "\t" in line:
        return False
    return (columns[0] == "#" and len(columns) > 2) or not re.fullmatch(r"(?i)O|[A-Z]-.+", columns[-1])
