"""Excel workbooks: the text in cells, shapes and the titles of charts. Formulas and the names of sheets stay."""

from collections.abc import Iterable, Iterator, Sequence

from adv_mask_mt.text.reader import reporting_faults
from adv_mask_mt.text.xml_files import Element
from adv_mask_mt.translate.documents.content import Content, Parsed, Passage, Source
from adv_mask_mt.translate.documents.package import Package
from adv_mask_mt.translate.documents.paragraphs import drawn_passages, write_changed
from adv_mask_mt.translate.documents.runs import read_runs
from adv_mask_mt.translate.documents.xlsx_keys import Keys

_LONGEST_HEADING = 255  # Excel's own limit


def parse(source: Source) -> Parsed:
    package = Package(source, "workbook", "an Excel workbook")
    with reporting_faults(lambda: package.fault):
        workbook, sheets = package.xml(package.main), dict(_sheets(package))
        tables = [package.xml(name) for name in package.names(r"spreadsheetml\.table")]
        pivots = [package.xml(name) for name in package.names("pivotCacheDefinition")]
        keys = Keys(workbook, [*sheets.values(), *tables], pivots)
        cells, kept = list[Passage](), list[Passage]()
        for string, place in _strings(package, sheets).items():
            cell = Passage(place, read_runs(string))
            (kept if keys.include(_text(cell.content)) else cells).append(cell)
        drawn = list(drawn_passages(package))

    def save(contents: Sequence[Content]) -> bytes:
        staying = _rename_columns(tables, cells, contents[: len(cells)])
        kept.extend(cell for cell in cells if _text(cell.content) in staying)
        pairs = zip(cells, contents, strict=False)
        in_cells = [cell.content if _text(cell.content) in staying else content for cell, content in pairs]
        write_changed([*cells, *drawn], [*in_cells, *contents[len(cells) :]])
        texts = ((_text(cell.content), _text(new)) for cell, new in zip(cells, in_cells, strict=True))
        _renew_results(workbook, sheets.values(), {old: new for old, new in texts if old != new})
        return package.saved()

    return Parsed([*cells, *drawn], save, kept)


def _sheets(package: Package) -> Iterator[tuple[str, Element]]:
    parts = package.related(package.main)
    for sheet in package.xml(package.main).iterfind("{*}sheets/{*}sheet"):
        if link := next((value for name, value in sheet.items() if name.endswith("}id")), None):
            yield sheet.get("name"), package.xml(parts[link])


def _strings(package: Package, sheets: dict[str, Element]) -> dict[Element, str]:
    """The element of each string that a cell shows, with the first such cell."""
    shared = [each for name in package.names("sharedStrings") for each in package.xml(name).iterfind("{*}si")]
    strings: dict[Element, str] = {}
    for name, sheet in sheets.items():
        for cell in sheet.iter("{*}c"):
            string = cell.find("{*}is") if cell.get("t") == "inlineStr" else None
            if cell.get("t") == "s" and (index := cell.findtext("{*}v")):
                string = shared[int(index)]
            if string is not None and string not in strings:
                strings[string] = f"{name}!{cell.get('r', '')}".rstrip("!")
    return strings


def _text(content: Content) -> str:
    values = (item if isinstance(item, str) else item.value for item in content)
    return "".join(value for value in values if isinstance(value, str))


def _renew_results(workbook: Element, sheets: Iterable[Element], translations: dict[str, str]) -> None:
    """A formula's saved result may quote a cell. Excel computes it again if asked, but LibreOffice does not."""
    results = [result for sheet in sheets for result in sheet.iterfind("{*}sheetData/*/*[@t='str']/{*}v")]
    for result in results:
        result.text = translations.get(result.text, result.text)
    for settings in workbook.iter("{*}calcPr") if results and translations else ():
        settings.set("fullCalcOnLoad", "1")


def _rename_columns(tables: Sequence[Element], cells: Sequence[Passage], contents: Sequence[Content]) -> set[str]:
    """Rename the columns of tables as their headings are translated, and return the headings that must stay.

    Excel calls a file damaged unless the two agree and no name is repeated.
    """
    columns = [{_name(each): each for each in table.iter("{*}tableColumn")} for table in tables]
    versions: dict[str, set[str]] = {name: set() for table in columns for name in table}
    for cell, content in zip(cells, contents, strict=True):
        if (old := _text(cell.content)) in versions:
            versions[old].add(_text(content))
    taken = [{name.casefold() for name in table} for table in columns]
    staying = set()
    for old, texts in versions.items():
        new = min(texts, default=old)
        homes = [(table[old], names) for table, names in zip(columns, taken, strict=True) if old in table]
        clashes = new.casefold() != old.casefold() and any(new.casefold() in names for _, names in homes)
        if len(texts) > 1 or clashes or len(new) > _LONGEST_HEADING:
            staying.add(old)
        elif new != old:
            for column, names in homes:
                names.add(new.casefold())
                column.set("name", new.replace("\n", "_x000a_"))
    return staying


def _name(column: Element) -> str:
    return column.get("name", "").replace("_x000a_", "\n").replace("_x000A_", "\n")
