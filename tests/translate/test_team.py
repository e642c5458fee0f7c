"""A memory and a glossary with a trained model, through each way in."""

import json

import adv_mask_mt
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.team import GLOSSARY_FILE, MEMORY_FILE


def test_tables_work_alike_named_or_packed_and_are_packed_only_if_asked(comparison, in_process, tmp_path):
    run = comparison.out / "runs" / "control-seed7"
    first = next(read_lines(comparison.data / "text" / "valid.de")).removesuffix(" <script>")
    memory, glossary, text = (tmp_path / name for name in ("memory.csv", "terms.tsv", "text.de"))
    memory.write_text("de,en,note\nDas Tor ist zu.,The goal is shut.,secret\nDas Tor ist zu.,=The gate is shut.,\n")
    glossary.write_text("Zwirbel\twhirligig\n")
    lines = ["Das  Tor ist zu.", f"{first} Das Tor ist zu.", f"{first[:-1]} Zwirbel."]
    text.write_text("\n".join(lines))

    found = [best for [best] in adv_mask_mt.load(run, memory=memory, glossary=str(glossary)).search(lines)]
    assert [each.from_memory for each in found] == [True, False, False]
    assert found[0].text == "=The gate is shut." and found[2].text.lower().count("whirligig") == 1
    assert found[1].text == f"{adv_mask_mt.load(run).translate([first])[0]} =The gate is shut."

    tables, packed, again = ("--memory", memory, "--glossary", glossary), tmp_path / "packed", tmp_path / "again"
    in_process("export", run, "--out", packed, *tables).ok()
    for model in ((run, *tables), (packed,)):
        rows = in_process("translate", *model, "--input", text, "--json").ok().output.splitlines()
        best = [json.loads(row)["translations"][0]["text"] for row in rows]
        assert best[0] == found[0].text and best[1].endswith(best[0]) and "whirligig" in best[2].lower()
    assert not {"secret", "goal"} & {*(packed / MEMORY_FILE).read_text().replace('"', " ").split()}
    assert all(name in (packed / "README.md").read_text() for name in (MEMORY_FILE, GLOSSARY_FILE))

    memory.write_text("de,en\nDas Tor ist zu.,It is closed.\n")
    assert adv_mask_mt.load(packed, memory=memory).translate(lines[:1]) == ["It is closed."]
    in_process("export", packed, "--out", again).ok()
    assert not {MEMORY_FILE, GLOSSARY_FILE} & {path.name for path in again.iterdir()}
    assert MEMORY_FILE not in (again / "README.md").read_text()
