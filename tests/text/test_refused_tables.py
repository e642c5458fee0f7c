"""Tables that are ambiguous, damaged or past a limit."""

import gzip
import json
import re

import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.text import archives, workbooks
from adv_mask_mt.text.xml_files import MAX_UNIT_BYTES
from tests.text.saved_tables import DE_EN, ENTITIES, PAIRS, edited, memory, workbook

REFUSALS = [
    ("a.tsv", "a\tb\nc\td\te", None, "line 2:"),
    ("a.tsv", "a\tb\nc", None, "line 2:"),
    ("a.csv", 'de,en\n"a\nb",c\nJa, gut,Yes', None, "line 4:"),
    ("a.csv", 'de,en\na,b\n"c,d\ne,f', None, "line 3:"),
    ("a.csv", "a,b;c\nd;e,f", None, "sep="),
    ("a.txt", "Ja, gut\nNein, danke", None, "line 1:"),
    ("a.csv", "Title\nNr,Satz,Foo\n1,a,b", None, "1 'Nr', 2 'Satz', 3 'Foo'.*--columns"),
    ("a.csv", "French,English\na,b", None, "line 1:.*--columns"),
    ("a.csv", "fr,en\na,b", None, "line 1:.*--columns"),
    ("a.csv", "English,French,Source\na,b,c", None, "line 1:.*--columns"),
    ("a.tsv", "de\ten\tJa\tYes\nde\ten\tNein\tNo", None, "3 'Ja', 4 'Yes'.*--columns"),
    ("a.csv", "l1,l2,s1,s2\nde,en,Ja,Yes\nde,en,Nein,No", None, "1 'l1'.*--columns"),
    ("a.jsonl", '{"src_lang": "de", "tgt_lang": "en", "a": "Ja", "b": "Yes"}\n' * 2, None, "--columns"),
    ("a.csv", "de,en\nJa,Yes\nEN,DE\nNo,Nein", None, "line 3:"),
    ("a.csv", "de-CH,de-AT,en\na,b,c", None, "line 1:.*--columns"),
    ("a.csv", "de,en\na,b", ("Satz", "en"), "'Satz'.*--columns"),
    ("a.tsv", "a\tb", (1, 3), "line 1:.*--columns"),
    ("a.tsv", "de\ten\na\tb", (1, 3), "line 1:.*--columns"),
    ("a.tsv", "en\tde\na\tb", (1, 2), "line 1:.*--columns 2,1"),
    ("a.xlsx", workbook(a=PAIRS, b=PAIRS), None, "sheet 'a'.*--columns"),
    ("a.xlsx", workbook(a=[["de"], ["Ja"]]), None, "sheet 'a'"),
    ("a.xlsx", "de,en", None, "xlsx: "),
    ("a.xlsx", edited(workbook(a=PAIRS), ("</sheetData>", "")), None, "sheet 'a'"),
    ("a.xlsx", edited(workbook(a=PAIRS), ("<worksheet", f"{ENTITIES}<worksheet")), None, "EntitiesForbidden"),
    ("a.xlsx", edited(workbook(a=PAIRS), ("<sheetData>", "<sheetData>" + " " * 5_000_000)), None, " 100 "),
    ("a.XLS", "", None, ".xlsx.*.csv"),
    ("a.ods", "", None, ".xlsx.*.csv"),
    ("a.tmx", memory({"fr": "a", "en": "b"}), None, "1 'fr', 2 'en'.*--columns"),
    ("a.tmx", memory({"de": "a & b"}), None, "line 2"),
    ("a.tmx", memory({"de": "&a9;"}, prolog=ENTITIES), None, "entit"),
    ("a.tmx", memory({"de": "&a;"}, prolog='<!DOCTYPE x [<!ENTITY a SYSTEM "a.tmx">]>'), None, "line 2:.*&a;"),
    ("a.tmx", memory({"de": "<hi>" * 300 + "</hi>" * 300}), None, "line 2"),
    ("a.tmx", memory({"de": "a" * (MAX_UNIT_BYTES + 200_000)}), None, "4,194,304"),
    ("a.tmx", memory({"de": "a" * 1_100_000, "en": "b"}), None, "line 2:.*1,048,576"),
    ("a.xml", "<xliff/>", None, "<xliff>"),
    ("a.jsonl", '{"de": "a", "en": "b"}\n{"de": ', None, "line 2:"),
    ("a.jsonl", '{"de": "\\ud83d", "en": "b"}', None, "line 1:"),
    ("a.jsonl", "[" * 5000, None, "line 1:.* 32 "),
    ("a.json", json.dumps([{"de": "a", "en": "b"}], indent=1), None, "line 1:"),
    ("a.csv", "de,en,note\n" + "Ja, gern.,Yes please.\n" * 3, None, "line 2"),
    ("a.csv", "de,en,note\nNur 1,5 Liter.,Only 1.5 litres.", None, "line 2"),
    ("a.jsonl", json.dumps({"de": "a", "en": "b", "vector": [0] * 300_000}), None, "line 1:.*2,000"),
    ("a.jsonl", json.dumps({"de": "a", "en": "b", "spans": [[], {}] * 1_000}), None, "line 1:.*2,000"),
    ("a.jsonl", json.dumps([[0] * 50] * 50), None, "line 1:.*2,000"),
    ("a.jsonl", "\n".join(json.dumps({i: [0] * 1_500}) for i in "ab"), None, "line 2:.*2,000"),
    ("a.csv", "de,en\n" + "0," * 300_000, None, "line 2:.*2,000"),
    ("a.xlsx", workbook(a=[DE_EN, [0] * 2_001]), None, "row 2:.*2,000"),
    ("a.tmx", memory({f"x-{i}": "a" for i in range(2_001)}), None, "line 2:.*2,000"),
    ("a.tsv.gz", gzip.compress((b"a" * 5000 + b"\tb\n") * 2000), None, " 500 "),
]


@pytest.mark.parametrize(("name", "content", "columns", "named"), REFUSALS, ids=[case[3] for case in REFUSALS])
def test_a_file_that_is_ambiguous_damaged_or_past_a_limit_is_refused(read, name, content, columns, named):
    with pytest.raises(InputError) as refused:
        read(name, content, columns)
    assert name in str(refused.value)
    assert re.search(named, str(refused.value))


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [(workbooks, "MAX_ROWS", "rows"), (workbooks, "MAX_WORKBOOK_BYTES", "bytes"), (archives, "MAX_MEMBERS", "files")],
)
def test_a_workbook_has_limits(read, monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=f"a.xlsx.* 2 {unit}"):
        read("a.xlsx", workbook(a=PAIRS))
