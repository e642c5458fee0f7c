"""The page at /, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys

from adv_mask_mt.translate.serving import batching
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
