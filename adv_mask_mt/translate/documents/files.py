"""Translating one file into another, for the command and for Python."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from adv_mask_mt.errors import InputError
from adv_mask_mt.system.outputs import open_output
from adv_mask_mt.text.reader import format_suffix, read_lines, read_whole
from adv_mask_mt.translate.documents.content import Limits
from adv_mask_mt.translate.documents.document import Entry, format_of, open_document
from adv_mask_mt.translate.segments import WINDOW, Result, Segment

_NAMES_ONE_KIND = ("subtitles", "docx", "xlsx")  # their extensions are not just other spellings of each other


class Translates(Protocol):
    languages: tuple[str, str]

    def results(
        self,
        windows: Iterable[Iterable[Segment]],
        nbest: int = ...,
        tokenized: bool = ...,
        split: bool = ...,
        progress: Callable[[int], object] = ...,
    ) -> Iterator[list[list[Result]]]: ...


def document_name(source: Path | None, target: Path | None) -> str | None:
    """The name that gives the document's format, or None for lines of text. Standard input has the target's format."""
    read, written = (format_of(path) if path else None for path in (source, target))
    if not read and (not written or is_review(target)):
        return None
    if source is None:
        return f"standard input{format_suffix(Path(str(target)))}"
    is_other_kind = target and read in _NAMES_ONE_KIND and format_suffix(source) != format_suffix(target)
    if written and (written != read or is_other_kind):
        advice = f"End its name in {format_suffix(source)}." if read else "Name a text file or an .xlsx sheet."
        raise InputError(f"{target}: a translation keeps the format of {source}. {advice}")
    return str(source)


def is_review(target: Path | None) -> bool:
    """Whether lines of text are to become a sheet."""
    return target is not None and target.suffix.lower() == ".xlsx"


def best_results(
    translator: Translates,
    segments: Sequence[Segment],
    split: bool = True,
    progress: Callable[[int], object] = lambda _: None,
) -> Iterator[Result]:
    windows = (segments[start : start + WINDOW] for start in range(0, len(segments), WINDOW))
    return (best for window in translator.results(windows, 1, False, split, progress) for [best] in window)


def translate_file(translator: Translates, source: Path, target: Path, encoding: str | None = None) -> list[Entry]:
    """`target` appears once it is whole."""
    name = document_name(source, target)
    with open_output(target, [source]) as output:
        if name:
            document = open_document(name, read_whole(source, Limits.size), translator.languages, encoding)
            data, entries = document.write(best_results(translator, document.segments))
            output.write(data)
            return entries
        lines = list(read_lines(source, encoding))
        results = enumerate(zip(lines, best_results(translator, list(map(Segment, lines))), strict=True), 1)
        entries = [Entry.of(f"line {number}", *each) for number, each in results]
        if is_review(target):
            from adv_mask_mt.translate.documents.review import write_review  # openpyxl is slow to import

            write_review(entries, translator.languages, output)
        else:
            output.writelines(f"{entry.translation}\n".encode() for entry in entries)
        return entries
