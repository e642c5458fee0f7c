"""A document as segments to translate, and as a file again. The extension of its name gives the format."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import format_suffix
from adv_mask_mt.translate.documents.breaks import cut
from adv_mask_mt.translate.documents.content import STAND_IN, Code, Content, Limits, Parsed, Source, count_tags
from adv_mask_mt.translate.documents.stretches import Stretch
from adv_mask_mt.translate.doubts import deserves_a_look
from adv_mask_mt.translate.segments import Result

_MODULES = {  # each has `parse(source)`, and is imported when it is needed
    "subtitles": ".srt .vtt",
    "docx": ".docx .docm .dotx",
    "xlsx": ".xlsx .xlsm .xltx",
    "html": ".html .htm .xhtml",
    "gettext": ".po .pot",
    "xliff": ".xlf .xliff .sdlxliff .mqxliff",
}
_WAYS_OUT = {
    "Save it as .docx.": ".pdf .doc .dot .odt .ott .fodt .rtf .pages",
    "Save it as .xlsx.": ".xls .xlsb .ods .fods .numbers",
    "Save it as .srt.": ".ass .ssa",
    "Copy its text into a .docx or a text file.": ".pptx .pptm .ppsx .ppt .odp .epub",
}
PACKAGES = ("docx", "xlsx")  # zip archives; the other formats are text
FORMATS = {suffix: module for module, suffixes in _MODULES.items() for suffix in suffixes.split()}
_REFUSED = {suffix: advice for advice, suffixes in _WAYS_OUT.items() for suffix in suffixes.split()}


class Entry(NamedTuple):
    """How a stretch of a document was translated. `place` is as in "cue 12" or "Prices!B3". The texts are plain."""

    place: str
    source: str
    translation: str
    confidence: float
    doubts: tuple[str, ...]
    from_memory: bool

    @classmethod
    def of(cls, place: str, source: str, result: Result) -> "Entry":
        return cls(place, source, result.text, result.confidence, result.doubts, result.from_memory)

    @property
    def deserves_a_look(self) -> bool:
        return deserves_a_look(self.confidence, self.doubts)


class Translated(NamedTuple):
    data: bytes
    entries: list[Entry]


class Document:
    """`segments` holds each text to translate once, however often the document repeats it."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self._stretches = [list(map(Stretch, cut(each.content, each.wrapped))) for each in parsed.passages]
        self.segments = list(dict.fromkeys(each.segment for part in self._stretches for each in part if each.segment))

    def write(self, results: Iterable[Result]) -> Translated:
        """The document with a result in the place of each segment. Only text and HTML can be written twice."""
        found = dict(zip(self.segments, results, strict=True))
        contents: list[Content] = []
        entries = []
        for passage, stretches in zip(self._parsed.passages, self._stretches, strict=True):
            contents.append([])
            for stretch in stretches:
                content = stretch.content
                if stretch.segment:
                    result = found[stretch.segment]
                    content, mended = stretch.restored(result)
                    doubts = tuple(dict.fromkeys([*result.doubts, *["markup"] * mended]))
                    texts = _plain(stretch.content), _plain(content)
                    entries.append(Entry(passage.place, *texts, result.confidence, doubts, result.from_memory))
                contents[-1] += content
        data = self._parsed.save(contents)
        kept = {each.place: _plain(each.content) for each in self._parsed.kept}
        entries = [each for each in dict.fromkeys(entries) if each.place not in kept]  # Word stores text boxes twice
        entries += [Entry(place, text, text, 0.0, ("kept",), False) for place, text in kept.items()]
        return Translated(data, entries)


def format_of(name: str | Path) -> str | None:
    """The format that a file's name gives, or None for lines of text. One that cannot be translated is refused."""
    suffix = format_suffix(Path(name))
    if suffix in _REFUSED:
        raise InputError(f"{name}: {suffix[1:].upper()} files cannot be translated or written. {_REFUSED[suffix]}")
    return FORMATS.get(suffix)


def open_document(
    name: str, data: bytes, languages: tuple[str, str], encoding: str | None = None, limits: Limits | None = None
) -> Document:
    """Take a file apart, in memory. A name that gives no format means lines of text. HTML may be a fragment."""
    module, limits = format_of(name) or "plain", limits or Limits()
    source = Source(name, data, languages, encoding, limits)
    if len(data) > limits.size:
        raise InputError(f"{name}: is larger than the limit of {limits.size:,} bytes")
    if module not in PACKAGES:
        source.check_markup(len(data), count_tags(data))
    parsed: Parsed = import_module(f"{__package__}.{module}").parse(source)
    source.check_text(item for passage in parsed.passages for item in passage.content if isinstance(item, str))
    return Document(parsed)


def _plain(content: Content) -> str:
    texts = (item if isinstance(item, str) else _shown(item) for item in content)
    return " ".join("".join(texts).split())


def _shown(code: Code) -> str:
    return code.shown.replace(STAND_IN, "…") if code.role == "word" else " " * (code.role == "break")
