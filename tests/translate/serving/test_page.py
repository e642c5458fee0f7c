"""The page at /, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys

from adv_mask_mt.translate.doubts import EXPLANATIONS
from adv_mask_mt.translate.serving import batching
from adv_mask_mt.translate.team import read_pairs
from tests.translate.serving.conftest import until

pytestmark = pytest.mark.system

QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in [*QUIET.split(), "--disable-component-update", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def visit(browser, served, width=1100):
    size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get_log("browser")
    browser.get(served.url)
    return (browser.find_element("id", name) for name in ("source", "target", "copy", "fault"))


def test_type_read_and_copy_with_the_keyboard_alone(browser, served):
    source, target, copy, _ = visit(browser, served)
    assert [each.accessible_name for each in (source, target, copy)] == ["German", "English", "Copy"]
    assert (target.aria_role, target.get_attribute("lang"), copy.is_enabled()) == ("status", "en", False)
    assert source.rect["y"] == target.rect["y"] and source.rect["x"] < target.rect["x"]
    source.send_keys("<b>eins</b>\nzwei")
    until(lambda: target.text == "<B>EINS</B>\nZWEI" and copy.is_enabled())
    source.send_keys(Keys.TAB)
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    until(lambda: browser.find_element("id", "note").text == "Copied.")
    source.send_keys(Keys.CONTROL, "a", "v")
    assert source.get_property("value") == "<B>EINS</B>\nZWEI"
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert set(fetched) == {f"{served.url}translate"} and browser.get_log("browser") == []


def test_a_phone_shows_right_to_left_text_and_long_words_without_scrolling_sideways(browser, serve):
    source, target, *_ = visit(browser, serve(("he", "ar")), width=320)
    source.send_keys("שלום " + "ש" * 60)
    until(lambda: target.text)
    assert [each.value_of_css_property("direction") for each in (source, target)] == ["rtl", "rtl"]
    assert target.rect["y"] >= source.rect["y"] + source.rect["height"]
    assert browser.execute_script("return document.documentElement.scrollWidth") == 320


def test_a_late_answer_never_replaces_a_newer_one(browser, served):
    source, target, *_ = visit(browser, served)
    # The first answer is delivered only when the test says so, as on a slow network.
    browser.execute_script(
        """const send = fetch;
        window.fetch = async (...request) => {
          window.fetch = send;
          const answer = await (await send(...request)).json();
          return { json: () => new Promise(resolve => { window.deliver = () => resolve(answer); }) };
        };"""
    )
    source.send_keys("alt")
    until(lambda: browser.execute_script("return 'deliver' in window"))
    source.send_keys(" und neu")
    until(lambda: target.text == "ALT UND NEU")
    browser.execute_script("deliver()")
    assert target.text == "ALT UND NEU"


def test_a_refusal_is_shown_and_a_full_queue_is_tried_again(browser, served, monkeypatch):
    source, target, copy, fault = visit(browser, served)
    monkeypatch.setattr(batching, "MAX_REQUESTS", 0)
    source.send_keys("hund")
    until(lambda: "queue" in fault.text)
    assert not copy.is_enabled()
    monkeypatch.undo()
    until(lambda: target.text == "HUND")
    assert fault.text == ""


def test_the_translation_appears_once_a_stopped_server_is_back(browser, serve):
    served = serve()
    source, target, _, fault = visit(browser, served)
    served.stop()
    source.send_keys("hund")
    until(lambda: fault.text)
    serve(port=served.port)
    until(lambda: target.text == "HUND")
    assert fault.text == ""


def test_wrapped_lines_are_joined_unless_one_says_no(browser, served):
    source, target, *_ = visit(browser, served)
    text = "Eine Frau in einem blauen Mantel geht mit ihrem\nHund die Allee entlang. Drei Kinder spielen im\nSchnee."
    browser.execute_cdp_cmd("Input.insertText", {"text": text})
    until(lambda: target.text == text.upper().replace("\n", " "))
    browser.find_element("id", "unwrap").click()
    until(lambda: target.text == text.upper())
    assert source.get_property("value") == text


@pytest.mark.parametrize("width", [1100, 320])
def test_words_say_which_sentence_to_check_and_why_and_what_the_memory_has(browser, serve, width):
    memory = [("Das Tor ist zu.", "The gate is <i>shut</i>."), ("Der Hund schläft im Garten.", "The dog sleeps.")]
    source, target, *_ = visit(browser, serve(memory=memory), width)
    source.send_keys("Gut. Wie bitte? Das Tor ist zu. Der Hund schläft im Keller.")
    until(lambda: target.text == "GUT. WIE BITTE? The gate is <i>shut</i>. DER HUND SCHLÄFT IM KELLER.")
    marked = target.find_elements("css selector", "span")
    assert [each.text for each in marked[:2]] == ["WIE BITTE?", "The gate is <i>shut</i>."]
    signs = [
        browser.execute_script("return getComputedStyle(arguments[0], '::after').content", each) for each in marked
    ]
    doubtful, remembered, close = browser.find_elements("css selector", "#sentences > li")
    assert signs[0].strip('"') in doubtful.text and EXPLANATIONS["loop"] in doubtful.text
    assert signs[1].strip('"') in remembered.text and len(set(signs)) == 3
    assert "The dog sleeps." in close.text and close.find_element("css selector", "b").text == "Garten"
    assert not browser.find_elements("css selector", "#sentences button")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width


def test_a_correction_outlives_typing_and_a_failed_save(browser, serve, tmp_path):
    served = serve(corrections=tmp_path / "team.csv")
    source, target, *_ = visit(browser, served, width=320)
    source.send_keys("Eins. Zwei.")
    until(lambda: target.text == "EINS. ZWEI.")
    browser.find_elements("css selector", ".correct")[1].click()
    browser.switch_to.active_element.send_keys(Keys.CONTROL, "a", Keys.NULL, "=Two.")
    source.send_keys(" Drei.")
    until(lambda: target.text == "EINS. ZWEI. DREI.")
    served.stop()
    form = browser.find_element("css selector", "form:not([hidden])")
    form.find_element("css selector", ".save").click()
    until(lambda: form.find_element("css selector", ".fault").text)
    serve(corrections=tmp_path / "team.csv", port=served.port)
    form.find_element("css selector", "textarea").send_keys(Keys.ENTER)
    until(lambda: target.text == "EINS. =Two. DREI.")
    assert list(read_pairs(tmp_path / "team.csv", ("de", "en"))) == [("Zwei.", "=Two.")]


def test_a_file_comes_back_translated_or_is_refused_by_name(browser, served, tmp_path):
    visit(browser, served)
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    chooser, status = (browser.find_element("id", name) for name in ("file", "upload"))
    (tmp_path / "plan.pdf").write_bytes(b"%PDF-1.7")
    chooser.send_keys(str(tmp_path / "plan.pdf"))
    until(lambda: "PDF" in status.text)
    (tmp_path / "Tür #1.srt").write_text("1\n00:00:01,000 --> 00:00:02,500\nEin Hund.\n")
    chooser.send_keys(str(tmp_path / "Tür #1.srt"))
    until((result := tmp_path / "Tür #1.en.srt").exists)
    assert result.read_text().strip() == "1\n00:00:01,000 --> 00:00:02,500\nEIN HUND." and result.name in status.text
