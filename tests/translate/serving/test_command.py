"""`adv-mask-mt serve`, with a trained model."""

import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from libretranslatepy import LibreTranslateAPI

import adv_mask_mt
from adv_mask_mt.cli.main import parse
from adv_mask_mt.errors import InputError
from adv_mask_mt.text.reader import read_lines
from adv_mask_mt.translate.serving.server import listen
from tests.support.commands import forks, words
from tests.translate.serving.conftest import Served


def test_clients_at_once_get_the_text_of_translate_and_ctrl_c_ends_quietly(comparison, tmp_path):
    model = comparison.out / "runs" / "control-seed7"
    lines = list(read_lines(comparison.data / "text" / "valid.de"))
    lines += [" ".join(lines[:2]), " ", "ᏣᎳᎩ"]
    expected = adv_mask_mt.load(model, beam=2).translate(lines)
    (tmp_path / "memory.tsv").write_text("Das Tor ist zu.\tThe goal is shut.\nEs regnet.\tIt rains.\n")
    tables = ("--memory", tmp_path / "memory.tsv", "--corrections", tmp_path / "new.csv")
    command = [forks() / "adv-mask-mt", *words("serve", model, "--port 0 --beam 2", *tables)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found[1] for line in process.stderr if (found := re.search(r"http://127.0.0.1:(\d+)/", line)))
            served = Served(None, int(port))
            client = LibreTranslateAPI(served.url)
            with ThreadPoolExecutor(16) as pool:
                assert list(pool.map(lambda line: client.translate(line, "de", "en"), lines)) == expected
            assert client.translate("\n".join(lines), "de", "en") == "\n".join(expected)
            answer = served.ask({"q": lines, "alternatives": 5}).json
            assert answer["translatedText"] == expected and max(map(len, answer["alternatives"])) == 1
            served.suggest("Das Tor ist zu.", "The gate is shut.")
            assert client.translate("Es regnet. Das Tor ist zu.", "de", "en") == "It rains. The gate is shut."
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGINT


def test_a_port_that_cannot_be_had_is_named_before_the_model_is_opened():
    with listen("127.0.0.1", 0) as taken:
        busy = taken.getsockname()[1]
        for port in (busy, 70000):
            args = parse(["serve", "no-such-model", "--port", str(port)])
            with pytest.raises(InputError, match=f"--port {port}"):
                args.run(args)


def test_the_defaults_reach_only_this_machine_and_a_missing_extra_is_named(monkeypatch):
    args = parse(["serve", "model"])
    assert (args.host, args.port, args.allow_origin) == ("127.0.0.1", 5000, [])
    assert parse(["serve", "model", "--allow-origin", "https://Tool.example/"]).allow_origin == ["https://tool.example"]
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(InputError, match="extra `serve`, and fastapi is missing"):
        args.run(args)
