"""LibreTranslate's API, over a real connection."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
import urllib3
from libretranslatepy import LibreTranslateAPI

import adv_mask_mt
from adv_mask_mt.translate.serving import batching
from adv_mask_mt.translate.serving.api import make_app
from adv_mask_mt.translate.serving.fields import MAX_BODY_BYTES, MAX_CHARACTERS, MAX_TEXTS, Order
from tests.translate.serving.conftest import SURE, answer

FORM, JSON = {"Content-Type": "application/x-www-form-urlencoded"}, {"Content-Type": "application/json"}


def test_libretranslates_own_client_works(served):
    client = LibreTranslateAPI(served.url, api_key="any")
    assert client.translate("Grüße & mehr\nzwei", "de", "en") == "GRÜSSE & MEHR\nZWEI"
    assert client.translate("ja", "auto", "en") == "JA"
    assert client.detect("ja") == [{"language": "de", "confidence": 0}]
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]
    with pytest.raises(HTTPError) as refusal:
        client.translate("yes", "en", "de")
    assert refusal.value.code == 400 and "translates de to en" in json.load(refusal.value)["error"]
    with pytest.raises(HTTPError, match="413"):
        client.translate("a" * 8 * MAX_BODY_BYTES, "de", "en")


def test_every_way_to_send_the_fields_gives_the_same_answer(served):
    fields = {"q": "Mädchen ᏣᎳᎩ", "source": "de", "target": "en", "format": "", "alternatives": "1", "api_key": ""}
    multipart, kind = urllib3.encode_multipart_formdata(fields)
    answers = [
        served.ask(fields),
        served.ask(fields | {"alternatives": 1, "format": None}),
        served.ask(json.dumps(fields, ensure_ascii=False).encode("utf-8-sig"), JSON),
        served.ask(json.dumps(fields), FORM),
        served.ask(urlencode(fields), FORM),
        served.ask("&".join(map("=".join, fields.items())).encode(), FORM),
        served.ask(multipart, {"Content-Type": kind}),
        served.ask(None, path=f"/translate?{urlencode(fields)}"),
        served.ask(iter([b"source=de&target=en&alternatives=1&q=M\xc3", "ädchen ᏣᎳᎩ".encode()[1:]]), FORM),
    ]
    expected = {"translatedText": "MÄDCHEN ᏣᎳᎩ", "alternatives": ["MÄDCHEN ᏣᎳᎩ!"]} | SURE
    assert [each.json for each in answers] == [expected] * len(answers)


def test_a_list_gets_lists_and_lines_keep_their_endings(served):
    assert served.ask({"q": ["a\r\n\nb\n", "", "c"], "source": "auto", "alternatives": 9}).json == {
        "translatedText": ["A\r\n\nB\n", "", "C"],
        "alternatives": [["A!\r\n\nB!\n", "A!!\r\n\nB!!\n"], [], ["C!", "C!!"]],
        "detectedLanguage": [{"language": "de", "confidence": 0}] * 3,
        "confidence": [1, 1, 1],
        "doubts": [[], [], []],
    }
    assert served.ask("q=a&q=b&source=de&target=en", FORM).json["translatedText"] == ["A", "B"]
    assert served.ask({"q": []}).json == {"translatedText": [], "confidence": [], "doubts": []}
    assert served.ask({"q": "<p>a &lt; b</p>", "format": "html"}).json == {"translatedText": "<p>A &lt; B</p>"} | SURE


def test_a_text_is_as_sure_as_its_weakest_sentence(served):
    answer = served.ask({"q": "Ja. Wie?\nWo?", "sentences": True}).json
    assert (answer["confidence"], answer["doubts"]) == (0.5, ["loop"])
    looks = [(each["source"], each["translation"], each["deservesALook"]) for each in answer["sentences"]]
    assert looks == [("Ja.", "JA.", False), ("Wie?", "WIE?", True), ("Wo?", "WO?", True)]


@pytest.mark.parametrize(
    ("languages", "accepted", "refused"),
    [
        (("de", "en"), ["DE EN", "de-CH en_US", "deu eng"], ["en de", "de de", "fr en", "de auto"]),
        (("de-CH", "de"), ["de-ch de", "auto de"], ["de de-CH", "de-AT de", "de de"]),
        (("eng", "zh-Hans"), ["en zh", "eng zh-hans"], ["en zh-Hant"]),
        (("en", "zh-CN"), ["en zh-Hans", "EN ZH_hans", "en zh"], ["en zh-Hant", "en zt", "en zh-TW"]),
        (("zh-CN", "zh_TW"), ["zh-Hans zh-Hant", "zh zt"], ["zh-Hant zh-Hans", "zt zh"]),
        (("pt_BR", "pt-PT"), ["pb pt", "pt-br pt-PT"], ["pt pb", "pt-PT pt"]),
        (("src", "tgt"), ["src tgt"], ["de tgt"]),
    ],
)
def test_a_language_may_be_spelt_otherwise_but_not_be_another(serve, languages, accepted, refused):
    served = serve(languages)
    for pair in accepted + refused:
        source, target = pair.split()
        assert served.ask({"q": "a", "source": source, "target": target}).status == (400 if pair in refused else 200)


@pytest.mark.parametrize(
    ("languages", "listed"),
    [
        ("deu zh-CN", "de zh-Hans"),
        ("pt_br zho_Hant", "pt-BR zh-Hant"),
        ("en_XX nb-NO", "en nb"),
        ("de-CH de", "de-CH de"),
        ("src hch", "src hch"),
    ],
)
def test_the_listed_codes_are_libretranslates_and_work(serve, languages, listed):
    client = LibreTranslateAPI(serve(languages.split()).url)
    assert [each["code"] for each in client.languages()] == listed.split()
    assert client.translate("a", *listed.split()) == "A"


def test_the_spec_names_the_routes_and_their_fields(served):
    spec = served.ask(None, method="GET", path="/spec").json
    assert (spec["info"]["title"], spec["info"]["version"]) == ("LibreTranslate", adv_mask_mt.__version__)
    routes = {route.path: route.methods for route in make_app(served.translator, 1).routes}
    del routes["/"], routes["/spec"]
    assert {path: set(map(str.upper, methods)) for path, methods in spec["paths"].items()} == routes
    listed = {field["name"]: field["required"] for field in spec["paths"]["/translate"]["post"]["parameters"]}
    assert listed == {name: field.is_required() for name, field in Order.model_fields.items()}


def test_each_fault_has_its_status_and_names_its_cause(served):
    upload, kind = urllib3.encode_multipart_formdata({"q": ("a.txt", b"a")})
    crowded, crowded_kind = urllib3.encode_multipart_formdata([("q", "")] * 2 * MAX_TEXTS)
    for status, phrase, body, headers in [
        (400, "`q`", {}, {}),
        (400, "`q`: must be a string", {"q": ["a", 1]}, {}),
        (400, "surrogate", {"q": "\ud83d"}, {}),
        (400, "NUL", {"q": "a\0b"}, {}),
        (400, "`target`", {"q": "a", "target": ""}, {}),
        (400, "`source`", {"q": "a", "source": "\ud83d"}, {}),
        (400, "`format`", {"q": "a", "format": "pdf"}, {}),
        (400, "character reference", {"q": f"a &#{5000 * '9'};", "format": "html"}, {}),
        (400, "`alternatives`", {"q": "a", "alternatives": "many"}, {}),
        (400, "not valid JSON", '{"q": ', JSON),
        (400, "an object", "[]", JSON),
        (400, "utf-8", "q=M%E4dchen&source=de&target=en", FORM),
        (400, "files", upload, {"Content-Type": kind}),
        (400, "form cannot be read", "nonsense", {"Content-Type": kind}),
        (413, "limit is 20,000", {"q": ["a" * MAX_CHARACTERS, "b"]}, {}),
        (413, "limit is 1,000", {"q": [""] * (MAX_TEXTS + 1)}, {}),
        (413, "1,020", "q=&" * 2 * MAX_TEXTS, FORM),
        (413, "1,020", crowded, {"Content-Type": crowded_kind}),
        (413, "32 levels", '{"q":' * 40 + "1" + "}" * 40, JSON),
        (413, "32 levels", "[" * 500_000, JSON),
        (413, "1,048,576 bytes", None, {"Content-Length": str(10**12)}),
        (413, "1,048,576 bytes", iter([b" " * MAX_BODY_BYTES, b"{}"]), JSON),
    ]:
        refusal = served.ask(body, headers)
        assert (refusal.status, list(refusal.json)) == (status, ["error"]), phrase
        assert phrase in refusal.json["error"]
    assert served.ask(None, method="GET").json == {"error": "Method Not Allowed"}
    assert served.ask(None, path="/other").json == {"error": "Not Found"}
    assert served.translator.searches == []
    assert served.ask({"q": "a" * MAX_CHARACTERS}).json["translatedText"] == "A" * MAX_CHARACTERS


def test_the_settings_name_the_pair_and_the_limit(served):
    settings = served.ask(None, method="GET", path="/frontend/settings").json
    assert (settings["charLimit"], settings["keyRequired"]) == (MAX_CHARACTERS, False)
    assert settings["language"]["target"] == {"code": "en", "name": "English"}


def test_requests_that_wait_share_one_search_and_each_gets_its_own_answer(served):
    first = served.hold()
    waiting = [served.start({"q": f"a{n}\nb{n}", "alternatives": n % 2}) for n in range(16)]
    served.settle()
    served.translator.free.set()
    assert answer(first).json == {"translatedText": "FIRST"} | SURE
    for n, connection in enumerate(waiting):
        others = {"alternatives": [f"A{n}!\nB{n}!"]} if n % 2 else {}
        assert answer(connection).json == {"translatedText": f"A{n}\nB{n}"} | SURE | others
    assert [len(lines) for lines in served.translator.searches] == [1, 32]


def test_a_failure_reaches_only_the_request_that_caused_it(served):
    connections = [served.hold(), served.start({"q": "crash"}), served.start({"q": "fine"})]
    served.settle()
    served.translator.free.set()
    _, failed, fine = map(answer, connections)
    assert failed.status == 500 and "secret" not in failed.json["error"]
    assert fine.json == {"translatedText": "FINE"} | SURE


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 2), ("MAX_QUEUED_CHARACTERS", 10)])
def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(served, monkeypatch, limit, value):
    monkeypatch.setattr(batching, limit, value)
    first, leaving, staying = served.hold(), served.start({"q": "left"}), served.start({"q": "stay"})
    served.settle()
    refusal = served.ask({"q": "full"})
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1") and str(value) in refusal.json["error"]
    leaving.close()
    served.settle()
    late = served.start({"q": "late"})
    served.settle()
    served.translator.free.set()
    assert [answer(each).json["translatedText"] for each in (first, staying, late)] == ["FIRST", "STAY", "LATE"]
    assert served.translator.searches == [["first"], ["stay", "late"]]


def test_only_local_and_named_pages_may_call(serve):
    served = serve(origins=["https://tool.example"])
    for origin in ("https://tool.example", "http://localhost:3000", "moz-extension://a1", "app://notes"):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "a"}
        for response in (served.ask(None, asking, "OPTIONS"), served.ask({"q": "a"}, {"Origin": origin})):
            assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, origin)
            assert "Access-Control-Allow-Credentials" not in response.headers
    for origin in ("https://other.example", "http://localhost.other.example", "null"):
        refusal = served.ask({"q": "a"}, {"Origin": origin})
        assert refusal.status == 403 and "Access-Control-Allow-Origin" not in refusal.headers
        assert served.ask(None, {"Origin": origin}, "GET", "/languages").status == 403

    own_page = {"Origin": "http://office.example:5000", "Host": "office.example:5000"}
    assert served.ask({"q": "a"}, own_page).status == 403  # that name can only have been pointed at 127.0.0.1
    assert serve(loopback=False).ask({"q": "a"}, own_page).status == 200
    assert serve(origins=["*"]).ask({"q": "a"}, own_page).headers["Access-Control-Allow-Origin"] == "*"
