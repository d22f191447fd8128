"""The report, in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import Keys

import tabrl

CHROMIUM_PATH = shutil.which("chromium")
DRIVER_PATH = shutil.which("chromedriver")
CHROMIUM_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",  # The page must work offline.
)
MARKUP_LABEL = "</script><img src=x onerror=document.title=1><b>$x^2$ {{ 7*7 }}"
START_CELL_TOOLTIPS = ".boards rect[x='0'][y='2'] title"


@pytest.fixture
def browser():
    if not (CHROMIUM_PATH and DRIVER_PATH):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM_PATH
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in CHROMIUM_FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER_PATH)) as driver:
        yield driver


def query_texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def test_slider_replays_learning_and_labels_stay_text(browser, tmp_path):
    agents = {MARKUP_LABEL: "q-learning", "other": "sarsa"}
    problems = {MARKUP_LABEL: "grid-4x3"}
    tabrl.compare(problems, agents, steps=4000, seeds=5, checkpoints=40, out=tmp_path)
    browser.get((tmp_path / "report.html").as_uri())

    mdp = tabrl.load("grid-4x3")
    start_state = mdp.states.index((1, 1))
    slider = browser.find_element("css selector", "input[type=range]")
    for keys, steps in (([Keys.END], 4000), ([Keys.HOME, Keys.RIGHT], 200)):
        slider.send_keys(*keys)
        run = tabrl.learn(mdp, "q-learning", steps=steps)
        optimal_cell, learned_cell, _ = query_texts(browser, START_CELL_TOOLTIPS)
        learned_value = float(learned_cell.split()[1].replace("−", "-"))
        assert query_texts(browser, "output") == [f"After {steps:,} steps"]
        assert learned_value == pytest.approx(run.values[0, start_state], rel=0.01)
        assert optimal_cell == "↑ 0.705"

    browser.find_element("css selector", "option:last-child").click()
    _, visit_cell, _ = query_texts(browser, START_CELL_TOOLTIPS)
    assert int(visit_cell.split()[1]) == run.visits()[start_state]

    assert query_texts(browser, "figcaption b") == ["Optimum", MARKUP_LABEL, "other"]
    assert MARKUP_LABEL in query_texts(browser, "h2")
    assert MARKUP_LABEL in query_texts(browser, ".ranking td")
    assert "tabrl.compare(" in query_texts(browser, "pre")[0]
    are_images_loaded = "return [...document.images].map(image => image.naturalWidth > 0)"
    assert browser.execute_script(are_images_loaded) == [True]
    assert browser.get_log("browser") == []
