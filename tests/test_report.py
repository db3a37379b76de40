"""The report in a real browser."""

import io
import json

import numpy as np
import pytest
from PIL import Image

NAMES = [
    "<script>",
    "</script><script>alert(1)</script>",
    "=1+1",
    "$\\frac$",
    "猫",
    "a\rb",
    *"6789",
]


@pytest.fixture
def open_report(browser):
    page, events = browser.new_page(), []
    page.on(
        "request", lambda request: request.url.startswith("data:") or events.append(request.url)
    )
    for event in "dialog", "pageerror", "console":
        page.on(event, events.append)

    def open_report(project):
        page.goto((project.root / "plots/report.html").as_uri())
        return page

    yield open_report
    assert events == [page.url]  # no other request, no script from the data and no error
    page.close()


def test_a_cell_shows_its_images(finished, sample, open_report):
    page, rows = open_report(finished), finished.rows("data/predictions.csv")
    for split in finished.scores.values():
        assert f"{split['accuracy']:.2%}" in page.inner_text("#headline")

    assert "cannot tell" in page.inner_text("#verdict")
    assert "0 of" not in page.inner_text("#verdict")

    for split, label, predicted in ("train", "4", "9"), ("test", "5", "3"):
        page.select_option("#confusion-split", split)
        page.click(f"#cell-{label}-{predicted}")
        cell = [
            r for r in rows if (r["split"], r["label"], r["predicted"]) == (split, label, predicted)
        ]
        cell.sort(key=lambda row: -float(row["error"]))
        assert page.inner_text(f"#cell-{label}-{predicted}") == str(len(cell))
        shown = page.locator("#cell-images .place").all_inner_texts()
        assert shown == [f"{split} {row['index']}" for row in cell]

    screenshot = page.locator("#cell-images .original").first.screenshot()
    seen = np.asarray(Image.open(io.BytesIO(screenshot)).convert("L").resize((28, 28)))
    original = sample.images[sample.for_test][int(cell[0]["index"])]
    assert np.corrcoef(seen.ravel(), original.ravel())[0, 1] < -0.9


def test_the_gallery_filters_and_fits_a_phone(finished, open_report):
    page = open_report(finished)
    page.set_viewport_size({"width": 375, "height": 700})
    page.select_option("#gallery-split", "validation")
    page.select_option("#gallery-class", "8")
    captions = page.locator("#gallery-images figcaption").all_inner_texts()
    assert len(captions) == 24
    assert all(text.startswith("validation") and "label 8" in text for text in captions)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_class_names_stay_text(project, open_report):
    (project.root / "data/sources/mnist-sample/source.yaml").write_text(
        json.dumps({"classes": NAMES, "credit": "<img src=x>"})
    )
    project.repro()
    page = open_report(project)
    assert page.locator("#matrix th[scope=row]").all_text_contents() == NAMES
    options = page.locator("#gallery-class option").all_text_contents()
    assert options == ["all", *(name.replace("\r", "\n") for name in NAMES)]
    assert "<img src=x>" in page.inner_text("#notes")
    for path in [*project.root.glob("data/*.csv"), *project.root.glob("plots/*.csv")]:
        cells = {cell for row in project.rows(path) for cell in row.values()}
        assert "=1+1" not in cells
        assert "'=1+1" in cells or path.stem in ("cost", "accuracy")
        assert None not in cells  # a row that was cut in two
    project.run("dvc", "plots", "show")
    assert "<script>alert" not in (project.root / "dvc_plots/index.html").read_text("utf-8")
