"""gettext catalogues. Empty messages are filled in and marked fuzzy.

polib reads the file, but only those messages are written anew, so that version control shows no other change.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polib
import regex
from babel import UnknownLocaleError
from babel.messages.plurals import get_plural

from adv_mask_mt.text.catalogues import Plurals, decode_catalogue, parse_catalogue, plurals_of
from adv_mask_mt.text.languages import base_language
from adv_mask_mt.translate.documents.content import Content, Parsed, Passage, Source, written
from adv_mask_mt.translate.documents.messages import message_content

_STRINGS = re.compile(r'^[ \t]*msgstr.*(?:\n\s*(?:"|msgstr).*)*', re.MULTILINE)
_FLAGS_OR_KEY = re.compile(r"^[ \t]*(?:(#,)|#\||msgctxt|msgid)", re.MULTILINE)
_SHORTCUT = regex.compile(r"[^&_<=/\n]*?((?<!\p{Lu}(?=&\p{Lu}))&(?!\w+;)|(?<!\S)_)(\p{L})[^&_<=/\n]*")  # &File, _File


def parse(source: Source) -> Parsed:
    text = decode_catalogue(source.data, source.name, source.encoding)
    catalogue = parse_catalogue(text, source.name)
    source.check_target(catalogue.metadata.get("Language"))
    header = _header(catalogue, source)
    plurals = plurals_of(header.get("Plural-Forms", ""), source.name)
    blocks = _blocks(text, catalogue)
    empty = [(index, *each) for index, entry in enumerate(catalogue) for each in _empty_forms(entry, plurals)]
    passages = [Passage(f"message {index + 1}", message_content(_without_shortcut(each))) for index, _, each in empty]

    def save(contents: Sequence[Content]) -> bytes:
        for (index, form, original), content in zip(empty, contents, strict=True):
            entry, translation = catalogue[index], _finished(content, original)
            if entry.msgid_plural:
                entry.msgstr_plural[form] = translation
            else:
                entry.msgstr = translation
        for index in {index for index, _, _ in empty}:
            blocks[index + 1] = _filled_in(blocks[index + 1], catalogue[index], plurals)
        if header != catalogue.metadata:
            strings = _field("msgstr", "".join(f"{name}: {value}\n" for name, value in header.items()))
            blocks[0] = _STRINGS.sub(lambda _: strings, blocks[0] if catalogue.metadata else 'msgid ""\nmsgstr\n\n')
        return "".join(blocks)[:-1].replace("\n", "\r\n" if b"\r\n" in source.data else "\n").encode()

    return Parsed(passages, save)


def _blocks(text: str, catalogue: polib.POFile) -> list[str]:
    """The lines before the first entry, and then those of each entry. Every line ends with LF."""
    lines, starts = text.split("\n"), [max(0, entry.linenum - 1) for entry in catalogue]
    return ["\n".join([*lines[start:stop], ""]) for start, stop in zip([0, *starts], [*starts, None], strict=True)]


def _header(catalogue: polib.POFile, source: Source) -> dict[str, str]:
    """The header, with what a template leaves open filled in. The file is written in UTF-8."""
    header, language = dict(catalogue.metadata), source.languages[1]
    if header and not header.get("Language"):
        header["Language"] = language.replace("-", "_")
    if header and not re.search("(?i)charset=utf-?8", header.get("Content-Type", "")):
        header["Content-Type"] = "text/plain; charset=UTF-8"
    if "=INTEGER" in header.get("Plural-Forms", "=INTEGER") and any(entry.msgid_plural for entry in catalogue):
        with suppress(ValueError, UnknownLocaleError):
            header["Plural-Forms"] = get_plural(base_language(language)).plural_forms
    return header


def _empty_forms(entry: polib.POEntry, plurals: Plurals) -> Iterator[tuple[int, str]]:
    """The number of each form that has no translation, and the text to translate for it."""
    if entry.obsolete or not entry.msgid:
        return
    for form in range(plurals.forms if entry.msgid_plural else 1):
        if not (entry.msgstr_plural.get(form) or entry.msgstr):
            is_singular = not entry.msgid_plural or form == plurals.one != plurals.many
            yield form, entry.msgid if is_singular else entry.msgid_plural


def _without_shortcut(text: str) -> str:
    found = _SHORTCUT.fullmatch(text)
    return text[: found.start(1)] + text[found.end(1) :] if found else text


def _finished(content: Content, original: str) -> str:
    """The translation, with the mark of a menu's shortcut before the same letter, or else before the first."""
    if written(content) == _without_shortcut(original):
        return original
    if found := _SHORTCUT.fullmatch(original):
        for letter in (f"(?i){found[2]}", r"\p{L}"):
            for index, item in enumerate(content):
                if isinstance(item, str) and (place := regex.search(letter, item)):
                    marked = item[: place.start()] + found[1] + item[place.start() :]
                    return written([*content[:index], marked, *content[index + 1 :]])
    return written(content)


def _filled_in(block: str, entry: polib.POEntry, plurals: Plurals) -> str:
    """An entry's lines with its new translations, and the flag that asks for a review."""
    forms = sorted(each for each in entry.msgstr_plural.items() if each[1] or each[0] < plurals.forms)
    strings = "\n".join(_field(f"msgstr[{form}]", text) for form, text in forms) or _field("msgstr", entry.msgstr)
    block = _STRINGS.sub(lambda _: strings, block, count=1)
    if entry.fuzzy:
        return block
    return _FLAGS_OR_KEY.sub(lambda found: "#, fuzzy," if found[1] else f"#, fuzzy\n{found[0]}", block, count=1)


def _field(name: str, text: str) -> str:
    lines = re.findall(r".*\n|.+", text)
    return f"{name} " + "\n".join(f'"{polib.escape(line)}"' for line in (lines if len(lines) == 1 else ["", *lines]))
