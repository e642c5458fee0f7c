"""Word documents: the body with its tables and text boxes, headers, footers, notes, comments and alternative text."""

from collections.abc import Iterator, Sequence

from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.xml_files import Element, local_name
from adv_mask_mt.translate.documents.content import Code, Content, Parsed, Passage, Source
from adv_mask_mt.translate.documents.package import Package
from adv_mask_mt.translate.documents.paragraphs import drawn_passages, write_changed
from adv_mask_mt.translate.documents.runs import read_runs

_STORIES = r"wordprocessingml\.(header|footer|footnotes|endnotes|comments)"
_PLACES = {"hdr": "header", "ftr": "footer", "txbxContent": "text box", "tbl": "table"}
_PLACES |= {name: name for name in ("footnote", "endnote", "comment")}


def parse(source: Source) -> Parsed:
    package = Package(source, "document", "a Word document")
    with reporting_faults(lambda: package.fault):
        roots = map(package.xml, [package.main, *package.names(_STORIES)])
        passages = [*(passage for root in roots for passage in _passages(root)), *drawn_passages(package)]

    def save(contents: Sequence[Content]) -> bytes:
        write_changed(passages, contents)
        return package.saved()

    return Parsed(passages, save)


def _passages(root: Element) -> Iterator[Passage]:
    """Word shows no numbers of paragraphs, so these only say how far down one is. They leave out empty ones."""
    number = 0
    for paragraph in root.iter("{*}p"):
        content = read_runs(paragraph)
        if any(isinstance(item, str) and item.strip() for item in content):
            within = next(filter(None, (_PLACES.get(local_name(each)) for each in paragraph.iterancestors())), None)
            number += not within
            yield Passage(within or f"paragraph {number}", content)
    for picture in root.iter("{*}docPr"):
        for name in filter(picture.get, ("title", "descr")):
            yield Passage("alternative text", [Code("wall", (picture, name)), picture.get(name)])
