"""gettext catalogues, read by polib."""

import gettext
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import polib

from adv_mask_mt.errors import InputError
from adv_mask_mt.text.headings import Wanted
from adv_mask_mt.text.reader import LINE_END, declared_encoding, decode, line_at, read_whole, reporting_faults
from adv_mask_mt.text.records import Record, bilingual_keys

MAX_CATALOGUE_BYTES = 256 << 20
MAX_MESSAGE_CHARACTERS = 200_000  # with its comments. polib's time grows with the square of this.
MAX_PLURAL_FORMS = 10

_CHARSET = re.compile(rb'^[ \t]*(?:msgstr )?"Content-Type:[^"\n]*charset=([\w-]+)', re.MULTILINE)
_OTHER_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")  # polib would end a line at these
_CUT_SHORT = re.compile(r'^(?:(?:msg|").*[^"\s][ \t]*$|msg(?:id|ctxt).*$(?:\n".*$)*\s*\Z)', re.MULTILINE)
_KEY = re.compile(r"^[ \t#~]*msgid", re.MULTILINE)
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)")


class Plurals(NamedTuple):
    forms: int
    one: int  # the form that a count of one takes
    many: int


def decode_catalogue(data: bytes, name: str, encoding: str | None) -> str:
    """The text with LF, and with no byte-order mark, which gettext refuses."""
    return LINE_END.sub("\n", decode(data, name, declared_encoding(_CHARSET, data) or encoding).lstrip("\ufeff"))


def parse_catalogue(text: str, name: str) -> polib.POFile:
    text = _OTHER_LINE_ENDS.sub(" ", text)
    for start, stop in pairwise([0, *(key.start() for key in _KEY.finditer(text)), len(text)]):
        if stop - start > MAX_MESSAGE_CHARACTERS:
            limit = f"the limit of {MAX_MESSAGE_CHARACTERS:,} characters"
            raise InputError(f"{name}, line {line_at(text, start)}: a message is longer than {limit}")
    with reporting_faults(lambda: f"{name}: not a valid gettext catalogue"):
        if cut := _CUT_SHORT.search(text):  # which polib lets pass
            raise ValueError(f"line {line_at(text, cut.start())} is cut short")
        return polib.pofile(f"{text}\n", encoding="utf-8")  # without the line end, polib might take it for a path


def plurals_of(header: str, name: str) -> Plurals:
    """What a header's Plural-Forms says, or English's two forms if it is not filled in."""
    if not (found := _PLURAL_FORMS.search(header)):
        return Plurals(2, 0, 1)
    with reporting_faults(lambda: f"{name}: its Plural-Forms is not valid"):
        count, form_of = int(found[1]), gettext.c2py(found[2].strip())
        if not 0 < count <= MAX_PLURAL_FORMS:
            raise InputError(f"{name}: its Plural-Forms must have from 1 to {MAX_PLURAL_FORMS} forms")
        return Plurals(count, form_of(1), form_of(5))


def read_catalogue(path: Path, wanted: Wanted, encoding: str | None, skipped: Counter[str]) -> Iterator[Record]:
    """Yield each finished message. One with plural forms gives a pair for one and a pair for many."""
    name = str(path)
    catalogue = parse_catalogue(decode_catalogue(read_whole(path, MAX_CATALOGUE_BYTES), name, encoding), name)
    keys = bilingual_keys(catalogue.metadata.get("X-Source-Language"), catalogue.metadata.get("Language"), wanted)
    plurals = plurals_of(catalogue.metadata.get("Plural-Forms", ""), name)
    for entry in (entry for entry in catalogue if not entry.obsolete):
        pairs = [(entry.msgid, entry.msgstr)]
        if entry.msgid_plural:
            forms = {plurals.one: entry.msgid, plurals.many: entry.msgid_plural}
            pairs = [(source, entry.msgstr_plural.get(form, "")) for form, source in forms.items()]
        for pair in pairs:
            if not pair[1].strip():
                skipped["untranslated"] += 1
            elif entry.fuzzy:
                skipped["unreviewed"] += 1
            else:
                yield f"{name}, line {max(1, entry.linenum)}", dict(zip(keys, pair, strict=True))
