"""The report in a real browser."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from digitlab.evaluation.results import Results
from digitlab.evaluation.saliency import saliency
from digitlab.evaluation.suspects import Suspects, find_suspects
from digitlab.model.file import Model, shipped_model
from digitlab.network.backprop import forward
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.dataset import spell
from digitlab.report.charts import draw_charts
from digitlab.report.document import write_report
from digitlab.report.gallery import draw_gallery
from digitlab.report.tables import running_mean
from digitlab.settings.recipes import DEFAULTS, FAST, SAMPLE
from digitlab.training.train import train
from tests.helpers import idx_bytes, made_up_history, preprocess_params, train_params

NAMES = [
    "<script>",
    "</script><script>alert(1)</script>",
    "=1+1",
    "$\\frac$",
    "猫",
    "a\rb",
    *"6789",
]
READY = "body[data-ready]"


@pytest.fixture
def open_report(browser):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, events = context.new_page(), []
    page.on(
        "request", lambda r: r.url.startswith(("data:", "file:", "blob:")) or events.append(r.url)
    )
    for event in "dialog", "pageerror", "console":
        page.on(event, lambda each: events.append(each))

    def open_report(folder):
        page.goto((folder / "plots/report.html").as_uri())
        page.wait_for_selector(READY)
        return page

    yield open_report
    assert events == []  # no request, no script from the data and no error
    context.close()


def save(page, project):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(project.root / "data/corrections.csv")
    return project.rows("data/corrections.csv")


def test_a_cell_shows_its_images_and_the_address_keeps_it(finished, sample, open_report):
    page, rows = open_report(finished.root), finished.rows("data/predictions.csv")
    for split in finished.scores.values():
        assert f"{split['accuracy']:.2%}" in page.inner_text("#headline")
    assert "cannot tell" in page.inner_text("#verdict")
    assert "0 of" not in page.inner_text("#verdict")
    assert page.is_hidden("#review-tools")
    assert "`" not in page.inner_text("body")
    assert "more train.epochs should help" in page.inner_text("#advice")
    assert page.locator("#curves img").count() == 6

    def require(*wanted):
        cell = [row for row in rows if (row["split"], row["label"], row["predicted"]) == wanted]
        cell.sort(key=lambda row: -float(row["error"]))
        page.wait_for_selector(f"{READY} #cell-{wanted[1]}-{wanted[2]}[aria-pressed=true]")
        page.wait_for_selector(f"#cell-title:has-text('{len(cell)} {wanted[0]}')")
        assert page.input_value("#split") == wanted[0]
        assert page.inner_text(f"#cell-{wanted[1]}-{wanted[2]}") == str(len(cell))
        shown = page.locator("#cell-images .place").all_inner_texts()
        assert shown == [f"{wanted[0]} {row['index']}" for row in cell]
        return cell

    page.click("#cell-5-3")
    page.select_option("#split", "train")
    require("train", "5", "3")
    page.reload()
    require("train", "5", "3")
    page.goto("about:blank")
    page.go_back()
    require("train", "5", "3")
    page.go_back()
    cell = require("test", "5", "3")

    page.emulate_media(media="print")
    screenshot = page.locator("#cell-images canvas.original").first.screenshot()
    seen = np.asarray(Image.open(io.BytesIO(screenshot)).convert("L").resize((28, 28)))
    original = sample.images[sample.for_test][int(cell[0]["index"])]
    assert np.corrcoef(seen.ravel(), original.ravel())[0, 1] < -0.9
    assert page.pdf().count(b"/Subtype /Image") > 50


def test_the_keyboard_a_phone_and_the_dark(finished, open_report):
    page = open_report(finished.root)
    assert page.locator("#matrix button[tabindex='0']").count() == 1
    page.focus("#cell-4-4")
    for key in "ArrowDown", "ArrowLeft", "Enter":
        page.keyboard.press(key)
    assert page.inner_text("#cell-title").startswith("5 read as 3")
    assert page.evaluate("document.activeElement.id") == "cell-5-3"

    page.set_viewport_size({"width": 375, "height": 600})
    page.click("#cell-4-9")
    assert 0 < page.locator("#cell-images .card").first.bounding_box()["y"] < 540
    page.select_option("#split", "validation")
    page.select_option("#class", "8")
    captions = page.locator("#gallery-images figcaption").all_inner_texts()
    assert len(captions) == 24
    assert all(text.startswith("validation") and "label 8" in text for text in captions)
    assert all("answer 8" in text for text in captions[12:])
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.emulate_media(color_scheme="dark")
    assert np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("L")).mean() < 100


def test_mistakes_can_be_filtered_and_copied_and_a_card_leads_to_its_collision(
    finished, open_report
):
    page, rows = open_report(finished.root), finished.rows("data/predictions.csv")
    assert (
        page.inner_text("#copy") == f"Copy {sum(r['label'] != r['predicted'] for r in rows)} rows"
    )
    page.fill("#filter", "test, 4 read as 9")
    page.click("#copy")
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()[1:]
    wanted = {
        r["id"] for r in rows if (r["split"], r["label"], r["predicted"]) == ("test", "4", "9")
    }
    assert {line.split("\t")[2] for line in copied} == wanted

    page.locator("#collision-images .collision").first.click()
    first, second = page.locator("#detail .card .input").all()
    assert first.evaluate("c => c.toDataURL()") == second.evaluate("c => c.toDataURL()")
    assert page.locator("#detail canvas.saliency").count() == 1
    page.go_back()
    page.wait_for_selector("#detail", state="hidden")
    assert page.locator("#weights canvas.weights").count() == 19


def test_review_save_and_retrain(project, sample, open_report):
    generator, labels = np.random.default_rng(0), sample.labels[:6000].astype("u1")
    planted = generator.choice(6000, 150, replace=False)
    labels[planted] = (labels[planted] + generator.integers(1, 10, 150)) % 10
    (project.root / SAMPLE / "train-labels-idx1-ubyte.gz").write_bytes(idx_bytes(labels))
    earlier = {"id": "abcdefghijkl", "action": "drop", "label": "", "note": "another source's, too"}
    (project.root / "data/corrections.csv").write_text(
        'id,action,label,note\nabcdefghijkl,drop,,"another source\'s, too"\n'
    )
    project.run("digitlab", "recipe", "fast")
    project.run("dvc", "exp", "run", "--name", "before")
    before, suspects = project.rows("data/predictions.csv"), project.rows("data/suspects.csv")

    page = open_report(project.root)
    page.click("nav a[href='#review']")
    assert page.locator(".suspect:first-child .examples canvas").count() == 8
    for key in "kdrdu":
        page.keyboard.press(key)
    page.reload()
    page.wait_for_selector(READY)
    assert page.inner_text("#decided") == "3 decided"
    for control in "accept", "next", "accept", "undo", "accept":
        page.click(f"#{control}")
    first, *saved = save(page, project)
    assert first == earlier
    assert [row["id"] for row in saved] == [row["id"] for row in suspects[:40]]
    assert [row["action"] for row in saved] == ["keep", "drop", *["relabel"] * 38]
    truth = dict(zip(spell(sample.ids).tolist(), sample.labels.astype(str), strict=True))
    assert sum(row["label"] == truth[row["id"]] for row in saved[2:]) >= 35

    project.run("dvc", "exp", "run", "--name", "after")
    new = {row["id"]: row["label"] for row in saved if row["action"] == "relabel"}
    assert [(r["id"], r["split"], r["label"]) for r in project.rows("data/predictions.csv")] == [
        (r["id"], r["split"], new.get(r["id"], r["label"]))
        for r in before
        if r["id"] != saved[1]["id"]
    ]
    flagged = {row["id"] for row in project.rows("data/suspects.csv") if row["flagged"] == "true"}
    assert flagged
    assert saved[0]["id"] not in flagged
    assert (
        "differ in their corrections"
        in project.run("digitlab", "compare", "before", "after").stdout
    )
    project.run("digitlab", "summary", "--csv", "runs.csv")
    assert len({row["corrections"] for row in project.rows("runs.csv")} - {"none"}) == 2
    assert save(open_report(project.root), project) == [first, *saved]


def crowded_report(sample, folder, flagged, copies):
    """The sample several times over with some noise, and so many of its images flagged."""
    generator, count = np.random.default_rng(0), len(sample.ids) * copies
    images = np.tile(sample.images, (copies, 1, 1)) | generator.integers(
        0, 24, (count, 28, 28), np.uint8
    )
    arrays = {
        name: np.tile(getattr(sample, name), copies) for name in ("labels", "indices", "parts")
    }
    dataset = replace(
        sample,
        images=images,
        ids=np.arange(count, dtype=np.uint64),
        originals=np.arange(count),
        **arrays,
    )
    splits, network = (
        preprocess(dataset, preprocess_params(FAST)),
        Model.load(shipped_model()).network,
    )
    results = Results(splits, generator.random((count, 10), np.float32))
    order = np.arange(count)
    suspects = Suspects(
        (splits.labels + 1) % 10,
        -1.0 * order,
        order < flagged,
        order,
        results.scores,
        (),
        can_tell=True,
    )
    history = made_up_history(network, 10)
    (folder / "plots").mkdir()
    draw_charts(results, history, folder / "plots")
    write_report(folder / "plots", results, suspects, network, dataset, history, DEFAULTS)


def test_past_its_limit_the_page_says_what_it_left_out(sample, tmp_path, open_report):
    crowded_report(sample, tmp_path, 30_000, 4)
    assert (tmp_path / "plots/report.html").stat().st_size < 15_000_000
    page = open_report(tmp_path)
    shown = page.evaluate("data.suspects.length")
    assert shown >= 10_000
    assert f"leaves out {30_000 - shown:,}" in page.inner_text("#review")
    assert "lists the worst 20,000" in page.inner_text("#mistakes")
    page.select_option("#split", "train")
    assert (
        page.locator("#cell-images .card").count()
        == page.locator("#cell-images .alert").count()
        > 0
    )


def test_saliency_is_each_pixels_share_of_the_lead(sample):
    network, image = Model.load(shipped_model()).network, sample.images[:1]
    layers = [layer._replace(weights=layer.weights.astype(float)) for layer in network.layers]
    [pixels] = saliency(network, image).reshape(1, -1)

    def lead(x):
        *_, second, first = np.sort(
            forward(layers, x.reshape(1, 28, 28, 1), training=False, generator=None)[0][0]
        )
        return first - second

    x, pixel = image.reshape(1, -1) / 255, np.abs(pixels).argmax()
    nudged = x * (1 + 1e-6 * (np.arange(784) == pixel))
    assert pixels[pixel] == pytest.approx((lead(nudged) - lead(x)) / 1e-6, rel=1e-3)


@pytest.mark.parametrize("convolutions", ["none", "p2", "6c5-p2"])
def test_oblong_colour_images_keep_their_shape_and_colour(
    sample, tmp_path, open_report, convolutions
):
    def red_and_wide(images):
        return np.repeat(images, 2, axis=2)[..., None] * np.uint8([1, 0, 0])

    splits = preprocess(sample, preprocess_params(FAST, train_per_class=20, test_per_class=5))
    inputs, dropped = red_and_wide(splits.inputs), red_and_wide(splits.dropped_inputs)
    splits = replace(splits, inputs=inputs, dropped_inputs=dropped)
    params = train_params(FAST, convolutions=convolutions, min_steps=30, rotate=5)
    network, history = train(params, splits.examples("train"), splits.examples("validation"), 10)
    results = Results.of(splits, network.scores(inputs))
    assert results.summary()["test"]["accuracy"] > 0.5

    plots = tmp_path / "plots"
    plots.mkdir()
    draw_charts(results, history, plots)
    draw_gallery(results, sample.images, 1, plots)
    suspects = find_suspects(results, history)
    write_report(plots, results, suspects, network, sample, history, DEFAULTS)
    tile = np.asarray(Image.open(next(plots.glob("errors/*.png"))))[:, -56:]
    assert (tile[:14] == 255).all() and tile[14:42, :, 1:].max() == 0 < tile[14:42, :, 0].max()
    page = open_report(tmp_path)
    assert page.evaluate("[sprites.input.height, sprites.input.width]") == [28, 56]
    assert page.locator("#weights canvas").count() > 5


def test_the_running_mean_has_no_jump():
    costs = np.full(30_000, 0.4, np.float32)
    costs[:50] = 3  # as in the first steps
    falls = -np.diff(running_mean(costs)[1])
    assert np.all(np.diff(falls) <= 1e-9)


def test_class_names_stay_text(project, open_report):
    (project.root / SAMPLE / "source.yaml").write_text(
        json.dumps({"classes": NAMES, "credit": "<img src=x>"})
    )
    project.run("digitlab", "recipe", "fast")
    project.repro()
    page = open_report(project.root)
    assert page.locator("#curves img").count() == 4  # The classes are not taken in turn.
    assert "7 ran, of 2 asked for" in page.inner_text("#parameters")
    assert page.locator("#matrix th[scope=row]").all_text_contents() == NAMES
    assert page.locator("#class option").all_text_contents() == ["all", *NAMES]
    assert "<img src=x>" in page.inner_text("#notes")
    for number, label in enumerate(["2", "4", "5"]):
        page.locator(".suspect select").nth(number).select_option(label)
        page.locator(".suspect .confirm").nth(number).click()
    assert [row["label"] for row in save(page, project)] == ["'=1+1", "猫", "a\\rb"]
    # A row that names the label that an image already has counts as kept.
    counts = re.search(
        r"(\d) relabelled, 0 dropped and (\d)", project.run("stages.preprocess").stdout
    )
    assert int(counts[1]) + int(counts[2]) == 3

    for path in [*project.root.glob("data/*.csv"), *project.root.glob("plots/*.csv")]:
        cells = {cell for row in project.rows(path) for cell in row.values()}
        assert "=1+1" not in cells
        assert "'=1+1" in cells or path.stem in ("cost", "accuracy", "loss")
        assert None not in cells  # a row that was cut in two
    project.run("dvc", "plots", "show")
    assert "<script>alert" not in (project.root / "dvc_plots/index.html").read_text("utf-8")
