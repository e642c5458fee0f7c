"""`adv-mask-mt import`: the card, the tags, what is refused, and stock fairseq checkpoints."""

import json
import shutil

import pytest
import torch
import yaml

import adv_mask_mt
from adv_mask_mt.convert.families import TAGS
from adv_mask_mt.text.foreign_subwords import read_merges
from adv_mask_mt.text.subwords import SentencePiece, SubwordNmt
from tests.convert.pretrained import tiny
from tests.convert.untrained import write_run
from tests.support import toy
from tests.support.commands import MODEL, TRAINING, forked, python

pytestmark = pytest.mark.system


def header(folder):
    return yaml.safe_load((folder / "README.md").read_text().split("---")[1])


def test_every_export_keeps_the_name_and_the_licence_and_the_light_one_needs_no_torch(imported, in_process, tmp_path):
    in_process("import", imported("nllb")[0], "-s en -t fur --out", tmp_path / "model").ok()
    for form in ("fairseq", "transformers", "ctranslate2"):
        in_process("export", tmp_path / "model", "--format", form, "--out", tmp_path / form).ok()
    for folder in tmp_path.iterdir():
        assert (header(folder)["base_model"], header(folder)["license"]) == ("public", "cc-by-nc-4.0")
        assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in folder.rglob("*.*"))
    expected = adv_mask_mt.load(tmp_path / "fairseq").translate(tiny.LINES)
    code = (
        "import sys, json; sys.modules.update(torch=None, transformers=None, fairseq=None); import adv_mask_mt; "
        f"print(json.dumps(adv_mask_mt.load(sys.argv[1]).translate({tiny.LINES})))"
    )
    assert json.loads(python(code, tmp_path / "ctranslate2").ok().output.splitlines()[-1]) == expected


@pytest.mark.parametrize("family", ["nllb", "mbart", "t5"])
def test_the_cards_program_translates(family, imported, in_process, tmp_path, monkeypatch):
    in_process("export", imported(family)[1], "--format transformers --out", tmp_path / "out").ok()
    monkeypatch.chdir(tmp_path / "out")
    program = (tmp_path / "out" / "README.md").read_text().split("```python")[1].split("```")[0]
    names = {"print": (printed := []).append}
    exec(program.replace("A sentence.", tiny.LINES[0]).replace(")]))", ")]), num_beams=1)"), names)
    assert printed[0].startswith(tiny.generate(family, imported(family)[0], tiny.LINES[:1], 5)[0])


@pytest.mark.parametrize(
    ("language", "tag"),
    [
        *{"de": "deu_Latn", "de-CH": "deu_Latn", "fur": "fur_Latn", "zh": "zho_Hans", "zh-TW": "zho_Hant"}.items(),
        *{"ar": "arb_Arab", "ary": "ary_Arab", "sw": "swh_Latn", "nb": "nob_Latn", "no": "nob_Latn"}.items(),
        *{"nn": "nno_Latn", "fa": "pes_Arab", "gn": "grn_Latn", "kas_Deva": "kas_Deva", "tl": "tgl_Latn"}.items(),
        *{"ms": "zsm_Latn", "chr": "chr_Cher", "sr-Latn": "srp_Latn", "mylang": "mylang_Latn"}.items(),
    ],
)
def test_a_language_finds_its_tag(language, tag):
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    assert TAGS["NllbTokenizer"].find(language, FAIRSEQ_LANGUAGE_CODES) == tag


def test_no_code_of_the_model_runs(imported, in_process, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    source = shutil.copytree(imported("marian")[0], tmp_path / "source")
    (source / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((source / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"}
    (source / "config.json").write_text(json.dumps(config))
    in_process("import", source, "-s en -t de --out", tmp_path / "first").ok()
    (source / "model.safetensors").unlink()
    torch.save({"weight": Payload()}, pickled := source / "pytorch_model.bin")
    in_process("import", source, "-s en -t de --out", tmp_path / "second").refused(source)
    data = toy.write_data_bin(tmp_path / "data", *[toy.pairs(2, seed=1)] * 2)
    in_process("import", pickled, "--data", data, "--out", tmp_path / "second").refused(pickled)
    assert not (tmp_path / "ran").exists() and not (tmp_path / "second").exists()


def test_what_cannot_be_imported_is_refused(imported, in_process, tmp_path):
    source, out = shutil.copytree(imported("t5")[0], tmp_path / "source"), f"--out {tmp_path / 'out'}"
    in_process("import", source, out).refused("-s", "-t")
    in_process("import", source, "-s en -t de --data", tmp_path, out).refused("--data")
    in_process("import", tmp_path / "absent", "-s en -t de", out).refused("absent")
    in_process("translate", source).refused("adv-mask-mt import")
    in_process("export", write_run(tmp_path / "run"), "--format transformers", out).refused("--format")
    checkpoint = tmp_path / "run" / "checkpoints" / "checkpoint_last.pt"
    in_process("import", checkpoint, out).refused("--data")
    in_process("import", checkpoint, "--data", tmp_path / "run" / "data", "-s tgt -t src", out).refused("-s")
    (source / "tokenizer.json").unlink()
    in_process("import", source, "-s en -t de", out).refused(source, "tokeniser")
    (source / "config.json").write_text('{"model_type": "bert"}')
    in_process("import", source, "-s en -t de", out).refused("bert")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("flag", ["--bpe-codes", "--sentencepiece-model"])
def test_a_stock_checkpoint_translates_as_in_fairseq_generate(flag, in_process, tmp_path):
    rows = [[" ".join(side.split()[:2]) for side in row] for row in toy.pairs(200, seed=1)]
    scheme, joined = (SubwordNmt, "subword_nmt") if flag == "--bpe-codes" else (SentencePiece, "sentencepiece")
    subwords = scheme.learn(
        {word: 9 for row in rows for word in " ".join(row).split()}, 30 if scheme is SubwordNmt else 305
    )
    (tmp_path / "subwords").write_bytes(subwords.model)
    for side, language in enumerate(("src", "tgt")):
        for split, part in (("train", rows), ("test", rows[:8])):
            (tmp_path / f"{split}.{language}").write_text(
                "".join(" ".join(subwords.split(row[side])) + "\n" for row in part)
            )
    data, splits = (
        tmp_path / "data",
        f"--trainpref {tmp_path}/train --validpref {tmp_path}/test --testpref {tmp_path}/test",
    )
    forked("fairseq-preprocess", "-s src -t tgt", splits, "--destdir", data).ok()
    flags = MODEL.replace("all-embeddings", "decoder-input-output-embed") + f" {TRAINING} --no-epoch-checkpoints"
    flags += " --max-update 100 --dropout 0 --lr 0.01 --warmup-updates 20"
    forked("fairseq-train", data, flags, "--save-dir", tmp_path / "saved").ok()
    checkpoint = tmp_path / "saved" / "checkpoint_last.pt"
    printed = forked("fairseq-generate", data, "--path", checkpoint, "--post-process", joined).ok().output
    expected = [line.split("\t")[2] for line in sorted(printed.splitlines()) if line.startswith("D-")]

    in_process("import", checkpoint, "--data", data, flag, tmp_path / "subwords", "--out", tmp_path / "model").ok()
    shutil.rmtree(data)
    translator = adv_mask_mt.load(tmp_path / "model")
    assert translator.translate([source for source, _ in rows[:8]], tokenized=True) == expected
    assert len(set(expected)) > 1


def test_the_real_t5_translates_as_in_transformers(in_process, tmp_path):
    import huggingface_hub
    import transformers

    try:
        huggingface_hub.hf_hub_download(name := "google-t5/t5-small", "model.safetensors")
    except Exception as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    in_process("import", name, "-s en -t fr --out", tmp_path / "model").ok()
    assert header(tmp_path / "model")["license"] == "apache-2.0"
    lines = ["The house is wonderful.", "Two children are playing with a red ball in the garden."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    inputs = tokenizer([f"translate English to French: {line}" for line in lines], padding=True, return_tensors="pt")
    written = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).generate(**inputs, max_length=40)
    expected = tokenizer.batch_decode(written, skip_special_tokens=True)
    assert adv_mask_mt.load(tmp_path / "model", beam=1).translate(lines) == expected


@pytest.mark.parametrize("text", ["#version: 0.2 \r\ne n</w> \r\nt h\r\n  \r\n", "e n</w> 90\nt h 7\n"])
def test_merges_are_read_with_stray_spaces_and_from_fastbpe(text, tmp_path):
    (tmp_path / "codes").write_bytes(text.encode())
    assert read_merges(tmp_path / "codes").split("then") == ["th@@", "en"]
