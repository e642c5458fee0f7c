"""/translate_file, and fetching its result."""

import tempfile
from urllib.parse import unquote, urlsplit

import urllib3

from adv_mask_mt.translate.documents.content import Limits
from adv_mask_mt.translate.serving import batching, files
from adv_mask_mt.translate.serving.fields import MAX_UPLOAD_BYTES
from tests.translate.serving.conftest import answer, until


def send(served, name, data, **fields):
    body, kind = urllib3.encode_multipart_formdata({"file": (name, data), "source": "auto", "target": "en"} | fields)
    return served.start(body, {"Content-Type": kind}, path="/translate_file")


def fetch(served, translated):
    url = translated.json["translatedFileUrl"]
    assert url.startswith(served.url)
    return served.ask(None, method="GET", path=urlsplit(url).path)


def test_a_file_comes_back_as_a_download_and_never_reaches_the_disk(served, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    comment = b"<!--" + b" " * (2 << 20) + b"-->"
    translated = answer(send(served, "C:\\team\\Tür #1%.html", comment + b"<p>ein <b>hund</b> bellt</p><p>wie?</p>"))
    result = fetch(served, translated)
    assert result.body == comment + b"<p>EIN <b>HUND</b> BELLT</p><p>WIE?</p>"
    assert unquote(result.headers["Content-Disposition"]) == "attachment; filename*=UTF-8''Tür #1%.en.html"
    assert result.headers["Content-Type"] == "application/octet-stream" and translated.json["deserveALook"] == 1
    assert served.translator.searches == [["ein \ufffchund\ufffc bellt", "wie?"]]


def test_each_fault_has_its_status_and_names_its_cause(served, monkeypatch):
    monkeypatch.setattr(files, "LIMITS", Limits(characters=100))
    for status, phrase, refusal in [
        (400, "plan.pdf", answer(send(served, "plan.pdf", b"%PDF"))),
        (400, "as UTF-8", answer(send(served, "old.txt", "Tür".encode("cp1252")))),
        (400, "100 characters", answer(send(served, "long.txt", b"a" * 101))),
        (400, "'fr'", answer(send(served, "a.txt", b"a", target="fr"))),
        (400, "`file`", served.ask({"file": "a.txt"}, path="/translate_file")),
        (413, f"{MAX_UPLOAD_BYTES:,}", served.ask(None, {"Content-Length": str(10**9)}, path="/translate_file")),
        (404, "10 minutes", served.ask(None, method="GET", path="/download_file/other/a.txt")),
    ]:
        assert refusal.status == status and phrase in refusal.json["error"]
    assert served.translator.searches == []


def test_a_text_does_not_wait_for_the_end_of_a_file_but_a_file_too_many_is_refused(serve, monkeypatch):
    monkeypatch.setattr(batching, "SLICE_CHARACTERS", 5)
    monkeypatch.setattr(files, "MAX_FILES", 1)
    served = serve()
    served.translator.free.clear()
    file = send(served, "a.txt", b"eins\r\nzwei\r\ndrei\r\neins")
    until(lambda: served.translator.searches)
    typed = served.start({"q": "typed"})
    assert answer(send(served, "b.txt", b"vier")).status == 429
    served.settle()
    served.translator.free.set()
    assert fetch(served, answer(file)).body == b"EINS\r\nZWEI\r\nDREI\r\nEINS" and answer(typed).status == 200
    assert "typed" in served.translator.searches[1] and served.translator.searches[-1] == ["drei"]


def test_a_translation_is_forgotten_in_time_or_for_room(served, monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 6)
    older, newer = (answer(send(served, "a.txt", text)) for text in (b"eins", b"zwei"))
    assert (fetch(served, older).status, fetch(served, newer).body) == (404, b"ZWEI")
    monkeypatch.setattr(files, "KEPT_SECONDS", 0)
    brief = answer(send(served, "a.txt", b"drei"))
    until(lambda: fetch(served, brief).status == 404)
