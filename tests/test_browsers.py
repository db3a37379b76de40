"""The drawing pad and the report's controls, in Chromium and in Firefox, opened as files."""

import json
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.layers import KINDS
from digitlab.preprocessing.preprocess import preprocess
from digitlab.report.charts import draw_charts
from digitlab.report.document import write_report
from digitlab.settings.recipes import DEFAULTS, RECIPES
from digitlab.sources.decode import decode
from digitlab.training.train import train
from tests.helpers import preprocess_params, train_params

pytestmark = pytest.mark.slow

# The strokes of each digit, as points on a grid that is 10 wide and 10 high.
DIGITS = [
    ["5,0 2,2 1,5 2,9 5,10 8,8 9,4 8,1 5,0"],
    ["6,0 5,5 4,10"],
    ["2,2 4,0 7,1 7,4 4,7 1,10 5,9 9,10"],
    ["2,1 5,0 7,2 4,5 7,6 8,8 5,10 2,9"],
    ["3,0 1,6 5,6 9,6", "7,1 7,5 6,10"],
    ["8,0 3,1 2,5 6,4 8,7 5,10 2,9"],
    ["7,0 4,2 2,6 3,10 7,9 7,6 4,6 2,8"],
    ["1,1 5,0 9,0 6,5 4,10"],
    ["7,1 4,0 2,2 5,5 8,8 5,10 2,8 5,5 7,1"],
    ["8,1 5,0 2,2 3,5 6,4 8,1 7,6 6,10"],
]
PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox", "geckodriver")}


class Tab:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.window = driver.current_window_handle

    def js(self, expression):
        """This sees the page's own variables in both browsers, as `execute_script` does not."""
        target = {"context": self.window}
        result = self.driver.script.evaluate(
            f"JSON.stringify({expression})", target, await_promise=False
        )
        assert result["type"] == "success", result
        return json.loads(result["result"].get("value", "null"))

    def wait(self, expression):
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: self.js(f"!!({expression})"))

    def open(self, report, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(report.as_uri() + fragment)
        self.wait("document.body.dataset.ready")

    def reload(self):
        time.sleep(0.4)  # The page notes its place once scrolling has ended.
        self.driver.refresh()
        self.wait("document.body.dataset.ready")

    def find(self, selector):
        self.js(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        return self.driver.find_element("css selector", selector)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def top(self, name):
        return self.js(f"byId({name!r}).getBoundingClientRect().top")

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.window, viewport)

    def draw(self, strokes, kind="mouse"):
        """Each stroke is an array of points on the pad."""
        self.find("#pad-canvas")
        corner = self.js("(({x, y}) => [x, y])(byId('pad-canvas').getBoundingClientRect())")
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        for stroke in strokes:
            points = np.rint(np.add(stroke, corner)).astype(int).tolist()
            actions.pointer_action.move_to_location(*points[0]).pointer_down()
            for point in points[1:]:
                actions.pointer_action.move_to_location(*point)
            actions.pointer_action.pointer_up()
        actions.perform()


def strokes_of(digit, generator):
    """A digit in an unsteady hand, of any size and slant, anywhere on the pad."""
    size = generator.uniform(8, 19)
    matrix = size * np.array(
        [[generator.uniform(0.7, 1.05), 0], [generator.uniform(-0.25, 0.1), 1]]
    )
    middle = 140 + generator.uniform(-1, 1, 2) * (120 - 6 * size)
    points = ([point.split(",") for point in stroke.split()] for stroke in DIGITS[digit])
    grids = (np.array(each, float) - 5 for each in points)
    return [
        ((grid + generator.normal(0, 0.25, grid.shape)) @ matrix + middle).clip(1, 279)
        for grid in grids
    ]


@pytest.fixture(scope="module", params=PROGRAMS)
def browser_tab(request, tmp_path_factory):
    program, controller = map(shutil.which, PROGRAMS[request.param])
    if not (program and controller):
        pytest.skip(f"needs {' and '.join(PROGRAMS[request.param])} on PATH")
    downloads = tmp_path_factory.mktemp("downloads")
    if request.param == "firefox":
        options = webdriver.FirefoxOptions()
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", value=False)
        start, service = webdriver.Firefox, webdriver.FirefoxService(controller)
    else:
        options = webdriver.ChromeOptions()
        options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        start, service = webdriver.Chrome, webdriver.ChromeService(controller)
    # conda-forge's firefox is a link to the real program, which geckodriver must be given.
    options.binary_location, options.enable_bidi = str(downloads.joinpath(program).resolve()), True
    options.add_argument("--headless")
    with start(options=options, service=service) as driver:
        yield Tab(driver, downloads)


@pytest.fixture
def tab(browser_tab):
    errors = []
    handler = browser_tab.driver.script.add_javascript_error_handler(errors.append)
    browser_tab.resize(1200, 800)
    yield browser_tab
    browser_tab.js("localStorage.clear()")
    browser_tab.driver.script.remove_javascript_error_handler(handler)
    assert errors == []


def build(folder, dataset, recipe="fast", edit=lambda network: network, **changes):
    """Train briefly, and return the report and its network."""
    _, sections = RECIPES[recipe]
    splits = preprocess(dataset, preprocess_params(sections))
    params = train_params(sections, **changes)
    network, history = train(params, splits.examples("train"), splits.examples("validation"), 10)
    network = edit(network)
    results = Results.of(splits, network.scores(splits.inputs))
    draw_charts(results, history, folder)
    settings = DEFAULTS | {"train": params.model_dump()}
    write_report(
        folder, results, find_suspects(results, history), network, dataset, history, settings
    )
    return folder / "report.html", network


@pytest.fixture(scope="module")
def good(sample, tmp_path_factory):
    named = replace(sample, files=[f"test scans/scan {n}.png" for n in range(len(sample.ids))])
    return build(tmp_path_factory.mktemp("good"), named, "good")


def require_pythons_scores(tab, network):
    pixels = np.array(tab.js("[...pad.pixels]"), np.uint8)
    assert pixels.any()
    assert tab.js("pad.scores") == pytest.approx(network.scores(pixels[None])[0], abs=1e-4)


BRIEF = {"epochs": 1, "min_steps": 0}


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("article", {}),
        ("fast", BRIEF),
        ("best", BRIEF),  # `adapt` has the same layers, and `good` is tested below.
        ("fast", BRIEF | {"convolutions": "8c4-p2-8c3s2-p3", "batch_norm": True, "dropout": 0.1}),
    ],
)
def test_the_pad_gives_pythons_scores(tab, sample, tmp_path, recipe, changes):
    report, network = build(tmp_path, sample, recipe, **changes)
    tab.open(report)
    tab.draw(strokes_of(3, np.random.default_rng(0)))
    require_pythons_scores(tab, network)
    assert tab.js("byId('pad-layers').children.length") >= 2


def test_the_pad_reads_95_of_100_drawn_digits(tab, good):
    tab.open(good[0])
    generator, right = np.random.default_rng(1), 0
    for number in range(100):
        tab.js("byId('pad-clear').click()")
        tab.draw(strokes_of(number % 10, generator), ["mouse", "touch"][number // 50])
        right += tab.js("byId('pad-answer').textContent") == f"It reads {number % 10}"
    assert right >= 95
    require_pythons_scores(tab, good[1])


def with_layer(**fields):
    def edit(network):
        layers = list(network.layers)
        layers[1] = layers[1]._replace(**fields)
        return replace(network, layers=layers)

    return edit


def test_a_new_activation_runs_and_what_cannot_is_said(tab, sample, tmp_path, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, "swish", lambda z: (z / (1 + np.exp(-z.clip(-40))), 1))
    report, network = build(tmp_path, sample, "article", with_layer(activation="swish"), epochs=1)
    tab.open(report)
    tab.draw(strokes_of(3, np.random.default_rng(0)))
    require_pythons_scores(tab, network)

    monkeypatch.setitem(KINDS, "mine", KINDS["activation"])
    tab.open(build(tmp_path, sample, "article", with_layer(kind="mine"), epochs=1)[0])
    assert 'no layer of the kind "mine"' in tab.find("#pad-problem").text
    monkeypatch.setattr("digitlab.report.pad.MOST_WEIGHTS", 99)
    tab.open(build(tmp_path, sample, "article", epochs=1)[0])
    assert "has room for 99" in tab.find("#pad-problem").text


def test_an_image_goes_to_the_pad_and_drawings_go_to_add(tab, good):
    tab.open(good[0])
    tab.find("#gallery-images .beside > div:last-child .card button").click()
    tab.find("#send").click()
    assert tab.find("#pad-answer").text == "It reads 0"
    before = tab.js("[...pad.pixels]")
    tab.draw([[(60, 140), (220, 140)]])
    assert np.all(np.subtract(tab.js("[...pad.pixels]"), before) >= 0)
    assert sum(tab.js("[...pad.pixels]")) > sum(before)

    generator = np.random.default_rng(0)
    for number, digit in enumerate([4, 7] * 3, start=1):
        tab.find("#pad-clear").click()
        tab.draw(strokes_of(digit, generator))
        tab.js(f"byId('pad-label').value = {digit}")
        tab.find("#pad-save").click()
        WebDriverWait(tab, 30).until(
            lambda _, n=number: (
                sum(path.stat().st_size > 0 for path in tab.downloads.glob("*.png")) == n
            )
        )
    drawn = decode(tab.downloads)
    answers = good[1].scores(drawn.images).argmax(axis=1)
    assert [int(drawn.classes[label]) for label in drawn.labels] == answers.tolist()


def test_the_keyboard_decides_only_what_is_seen_and_meant(tab, good):
    tab.open(good[0])
    tab.find("nav a[href='#parameters']").send_keys(Keys.ENTER)
    assert tab.js("document.activeElement.textContent") == "Parameters"
    tab.find("nav a[href='#review']").send_keys(Keys.ENTER)
    tab.press("k")
    tab.js("scrollTo(0, 0)")
    tab.press("d")
    assert tab.js("decisions.size") == 1

    tab.find(".suspect:nth-child(3) select").send_keys(Keys.DOWN, Keys.DOWN)
    assert tab.js("decisions.size") == 1
    tab.press(Keys.TAB, Keys.ENTER)
    ActionChains(tab.driver).double_click(tab.find(".suspect:nth-child(8) .drop")).perform()
    assert tab.js("[...decisions.values()].map((each) => each.action)") == [
        "keep",
        "relabel",
        "drop",
    ]

    tab.find("#decisions summary").click()
    tab.find("#decision-list li:nth-child(2) button").click()
    assert tab.js("[...decisions.values()].map((each) => each.action)") == ["keep", "drop"]

    tab.find("#find").send_keys("SCAN 4321.")
    tab.find("#found .card button").send_keys(Keys.ENTER)
    assert "scan 4321.png" in tab.find("#detail").text
    tab.press(Keys.ESCAPE)
    tab.wait("!view.image && document.activeElement.closest('#found')")


def test_reload_back_and_links_keep_the_place(tab, good):
    tab.open(good[0], "#collisions")
    assert 0 <= tab.top("collisions") < 800
    tab.open(good[0], "#page=1")
    assert 0 <= tab.top("review") < 200
    tab.open(good[0], "#image=length")
    assert not tab.js("byId('detail').open")

    tab.open(good[0])
    tab.find("#more").click()
    tab.find("#mistake-list tr:nth-child(30)")
    place, rows = tab.js("[scrollY, byId('mistake-list').rows.length]")
    tab.reload()
    assert tab.js("[scrollY, byId('mistake-list').rows.length]") == pytest.approx(
        [place, rows], abs=2
    )

    tab.find("#cell-4-9").click()
    for _ in range(2):
        tab.find("#gallery-images .card button").click()
        tab.find("#close").click()
        tab.wait("!view.image")
    tab.find("nav a[href='#collisions']").click()
    tab.driver.back()
    tab.wait("!view.section && scrollY < 500")
    assert tab.js("view.cell") == "4-9"
    tab.driver.back()
    tab.wait("!view.cell")


def test_filters_and_a_phones_width(tab, good):
    tab.resize(375, 700)
    tab.open(good[0])
    assert tab.js("document.documentElement.scrollWidth") <= 375
    assert tab.js("byId('mistake-list').getBoundingClientRect().right") <= 375
    tab.draw(strokes_of(7, np.random.default_rng(0)), "touch")
    assert tab.find("#pad-answer").text == "It reads 7"

    mistakes = tab.js(
        "data.mistakes.map((n) => [images.split[n], images.label[n], images.predicted[n]])"
    )
    tests = [each for each in mistakes if each[0] == 2]
    _, label, answer = tests[0]
    for text, count in {
        "test": len(tests),
        f"test {label} read as {answer}": tests.count(tests[0]),
        "no such": 0,
    }.items():
        tab.open(good[0], f"#filter={text}")
        assert tab.find("#copy").text.split()[1] == str(count)
        assert tab.js("byId('no-mistakes').hidden") == bool(count)
    assert tab.js("data.mistakes.every((n) => images.split[n] < 2 || n < sprites.saliency.count)")
