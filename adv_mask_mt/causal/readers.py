"""Readers of the tagged corpora. Each returns groups of sentences, such as documents, that stay in one split."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from adv_mask_mt.causal.sentences import TAGS, Sentence, find_words, tag_spans
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.archives import read_members
from adv_mask_mt.text.reader import COMPRESSED_SUFFIXES, read_lines

logger = logging.getLogger(__name__)

BOTH_ROLES = "spans that are both a cause and an effect, tagged as causes"
ACROSS_SENTENCES = "causal links across sentences, dropped"
REPAIRED = "I- tags that begin a span, changed to B-"
COMMENTS = "comment lines, skipped"
MISTYPED = "mistyped marks, repaired"


@dataclass
class Corpus:
    """`parts` has the published splits. A missing valid set (and test set, with `makes_test`) is cut from `train`."""

    parts: dict[str, list[list[Sentence]]]
    notes: Counter[str] = field(default_factory=Counter)  # what was counted or changed on the way
    makes_test: bool = False


@dataclass(frozen=True)
class _File:
    name: str  # for messages
    lines: list[str]


def _files(source: Path, pattern: str, encoding: str | None) -> list[_File]:
    """The files with a matching name, at any depth in a folder or an archive."""

    def wanted(path: str) -> bool:
        name = PurePosixPath(path).name
        return not name.startswith(".") and any(fnmatch(name, pattern + end) for end in ("", *COMPRESSED_SUFFIXES))

    if not source.exists():
        raise InputError(f"{source}: no such folder or archive")
    if source.is_dir():
        paths = sorted(path for path in source.rglob("*") if path.is_file() and wanted(path.name))
        return [_File(str(path), list(read_lines(path, encoding))) for path in paths]
    members = read_members(source, wanted, encoding)
    return sorted((_File(f"{source}: {name}", list(lines)) for name, lines in members), key=lambda file: file.name)


def _only_file(source: Path, name: str, encoding: str | None) -> _File:
    if source.is_file() and source.suffix.lower() in (".txt", ".xml"):
        raise InputError(f"{source}: name the folder or the archive that holds the corpus, and not one of its files")
    match _files(source, name, encoding):
        case [file]:
            return file
        case []:
            raise InputError(f"{source}: has no {name}")
        case found:
            raise InputError(f"{source}: holds both {found[0].name} and {found[1].name}. Pass a folder with only one.")


def _parse_xml(file: _File) -> ElementTree.Element:
    try:
        return ElementTree.fromstring("\n".join(file.lines))
    except ElementTree.ParseError as error:
        raise InputError(
            f"{file.name}, line {error.position[0]}: not valid XML ({str(error).split(':')[0]})"
        ) from error


def _tagged(
    words: Sequence[str], links: Sequence[tuple[Sequence[int], Sequence[int]]], notes: Counter[str]
) -> Sentence:
    """Each link is the positions of a cause and those of its effect."""
    causes, effects = (sorted({tuple(link[side]) for link in links}) for side in (0, 1))
    notes[BOTH_ROLES] += sum(any(set(effect) & set(cause) for cause in causes) for effect in effects)
    return Sentence(tuple(words), tag_spans(len(words), causes, effects))


def _from_markup(marked: str, label: str, where: str, notes: Counter[str]) -> Sentence:
    """SemEval and SCITE mark phrases as <e1>...</e1>, and name pairs of them in a label such as Cause-Effect(e2,e1)."""
    text, edges = "", {}
    for index, part in enumerate(re.split(r"<(/?e\d+)>", marked)):
        if index % 2:
            edges[part] = len(text)
        else:
            text += part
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
    return _tagged([text[start:end] for start, end in places], links, notes)


def _read_halves(
    names: tuple[str, str],
    parse: Callable[[_File, Counter[str]], Iterator[Sentence]],
    source: Path,
    encoding: str | None,
) -> Corpus:
    corpus = Corpus({})
    for split, name in zip(("train", "test"), names, strict=True):
        corpus.parts[split] = [[sentence] for sentence in parse(_only_file(source, name, encoding), corpus.notes)]
    return corpus


def _parse_semeval(file: _File, notes: Counter[str]) -> Iterator[Sentence]:
    lines = ((number, line.strip()) for number, line in enumerate(file.lines, 1))
    lines = ((number, line) for number, line in lines if line and not line.startswith("Comment"))
    for number, line in lines:
        where = f"{file.name}, line {number}"
        if not (numbered := re.fullmatch(r'\d+\s+"(.*)"', line)):
            raise InputError(f"{where}: expected a number, a tab and a sentence in quotes")
        _, label = next(lines, (0, ""))
        if not re.fullmatch(r"Other|\w+-\w+\(e[12],e[12]\)", label):
            raise InputError(f"{where}: the next line must name a relation, such as Cause-Effect(e1,e2) or Other")
        yield _from_markup(numbered[1], label, where, notes)


def _parse_scite(file: _File, notes: Counter[str]) -> Iterator[Sentence]:
    for item in _parse_xml(file).iter("item"):
        where, label = f"{file.name}, item {item.get('id')}", item.get("label", "")
        if not label.startswith(("Cause-Effect", "Non-Causal")):
            raise InputError(f"{where}: the label must be Cause-Effect(...) or Non-Causal, not {label!r}")
        # Three published sentences have a slip: a closing mark with no slash, or an entity with no ampersand.
        marked, unclosed = re.subn(r"(<(e\d+)>[^<]*)<\2>", r"\1</\2>", item.findtext("sentence", ""))
        marked, unopened = re.subn(r"\blt;(?=e\d+>)", "<", marked)
        notes[MISTYPED] += unclosed + unopened
        yield _from_markup(marked, label, where, notes)


def read_timebank(source: Path, encoding: str | None = None) -> Corpus:
    """The CAT form alone is read, because TimeML marks neither words nor sentences."""
    archive = next(iter(sorted(source.rglob("*CAT.zip"))), source) if source.is_dir() else source
    if not (files := _files(archive, "*.xml", encoding)):
        raise InputError(f"{source}: has no .xml documents. Pass Causal-TimeBank-CAT.zip, and not the TimeML form.")
    corpus = Corpus({"train": []}, makes_test=True)
    for file in files:
        try:
            corpus.parts["train"].append(_parse_cat(_parse_xml(file), corpus.notes))
        except (KeyError, IndexError) as error:
            raise InputError(f"{file.name}: not a whole document in the CAT format (it lacks {error})") from error
    return corpus


def _parse_cat(document: ElementTree.Element, notes: Counter[str]) -> list[Sentence]:
    words: dict[str, list[str]] = {}  # by sentence
    places = {}  # of each token: its sentence, and its position there
    for token in document.iter("token"):
        sentence = words.setdefault(token.attrib["sentence"], [])
        places[token.attrib["id"]] = token.attrib["sentence"], len(sentence)
        sentence.append(token.text or "")
    if not words:
        raise KeyError("token")
    events = {event.attrib["id"]: [places[each.attrib["id"]] for each in event] for event in document.iter("EVENT")}

    links: dict[str, list[tuple[list[int], list[int]]]] = {name: [] for name in words}
    notes["documents"] += 1
    for link in document.iter("CLINK"):
        ends = {end.tag: events[end.attrib["id"]] for end in link}
        cause, effect = ends["source"], ends["target"]
        notes["causal links"] += 1
        if len({name for name, _ in cause + effect}) > 1:
            notes[ACROSS_SENTENCES] += 1
        else:
            links[cause[0][0]].append(([place for _, place in cause], [place for _, place in effect]))
    return [_tagged(words[name], links[name], notes) for name in words]


_CONLL_NAMES = {"train": ("train",), "valid": ("valid", "validation", "val", "dev"), "test": ("test",)}


def read_conll(source: Path, encoding: str | None = None) -> Corpus:
    """One file, which is split; or a folder with train.*, and perhaps valid.* and test.*."""
    paths = {} if source.is_dir() else {"train": source}
    files = sorted(filter(Path.is_file, source.glob("[!.]*"))) if source.is_dir() else []
    for path in files:
        for split, names in _CONLL_NAMES.items():
            if path.name.split(".")[0].lower() in names and paths.setdefault(split, path) != path:
                raise InputError(f"{source}: holds both {paths[split].name} and {path.name}. Keep one for each split.")
    if "train" not in paths:
        raise InputError(f"{source}: has no file called train.*. Name your files train, valid and test, or pass one.")
    for path in files:
        if path not in paths.values():
            logger.warning(f"warning: {path} is not read, since it is not called train.*, valid.* or test.*")
    if source.is_dir() and "test" not in paths:
        logger.warning(f"warning: {source} has no test.*, so a tagger can be scored only with --split valid")
    corpus = Corpus({}, makes_test=not source.is_dir())
    for split, path in paths.items():
        corpus.parts[split] = [[sentence] for sentence in _parse_conll(path, encoding, corpus.notes)]
    return corpus


def _is_comment(line: str, columns: Sequence[str]) -> bool:
    """True for a line that begins with #, unless a tab or a final tag shows that it holds a word."""
    if not line.startswith("#") or "\t" in line:
        return False
    return (columns[0] == "#" and len(columns) > 2) or not re.fullmatch(r"(?i)O|[A-Z]-.+", columns[-1])


def _parse_conll(path: Path, encoding: str | None, notes: Counter[str]) -> Iterator[Sentence]:
    known = {tag.casefold(): tag for tag in TAGS}
    words: list[str] = []
    tags: list[str] = []
    for number, line in enumerate([*read_lines(path, encoding), ""], 1):
        line = line.strip()
        if not line or line.startswith("-DOCSTART-"):
            if words:
                yield Sentence(tuple(words), tuple(tags))
            words, tags = [], []
            continue
        columns = [column.strip() for column in re.split(r"\t+" if "\t" in line else r"\s+", line)]
        tag = known.get(columns[-1].casefold())
        if not words and _is_comment(line, columns):
            notes[COMMENTS] += 1
            continue
        if len(columns) != 2:
            raise InputError(f"{path}, line {number}: expected two columns, a word and its tag, not {len(columns)}")
        if tag is None:
            raise InputError(f"{path}, line {number}: unknown tag {columns[1]!r}. The tags are: {', '.join(TAGS)}")
        if tag.startswith("I-") and not (tags and tags[-1][2:] == tag[2:]):
            tag = f"B-{tag[2:]}"
            notes[REPAIRED] += 1
        words.append(columns[0])
        tags.append(tag)


READERS: dict[str, Callable[[Path, str | None], Corpus]] = {
    "semeval": partial(_read_halves, ("TRAIN_FILE.TXT", "TEST_FILE_FULL.TXT"), _parse_semeval),
    "scite": partial(_read_halves, ("train-corpus.xml", "test-corpus.xml"), _parse_scite),
    "timebank": read_timebank,
    "conll": read_conll,
}
