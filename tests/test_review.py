"""Which report a review's decisions belong to, and for how long, in a real browser."""

import csv
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import Suspects
from digitlab.preprocessing.corrections import read_corrections
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.dataset import spell
from digitlab.report.charts import CHARTS
from digitlab.report.document import write_report
from digitlab.settings.recipes import DEFAULTS, FAST
from digitlab.sources.decode import decode
from tests.helpers import made_up_history, preprocess_params, subset, write_pictures

HEADER = "id,action,label,note\n"
READY = "body[data-ready]"


class Site:
    """A project whose report is built in this process, and a browser tab to open it in."""

    def __init__(self, folder, page, network):
        self.folder, self.page, self.network = folder, page, network
        self.report, self.corrections = folder / "report.html", folder / "corrections.csv"
        folder.mkdir()
        self.corrections.write_text(HEADER)
        self.seconds = 1_700_000_000

    def build(self, dataset, first=(), seed=0, **settings):
        """Build the report, with the images that have the ids `first` as its top suspects."""
        params = preprocess_params(FAST, **settings)
        splits = preprocess(dataset, params, read_corrections(self.corrections))
        count, classes = len(splits.labels), len(splits.classes)
        results = Results(splits, np.random.default_rng(seed).random((count, classes), np.float32))
        flagged = np.isin(spell(splits.ids), first) & ~splits.reviewed
        order = np.argsort(~flagged, kind="stable")
        suggested = (splits.labels + 1) % classes
        suspects = Suspects(
            suggested, np.zeros(count), flagged, order, results.scores, (), can_tell=True
        )
        history = made_up_history(self.network, classes)
        for chart in CHARTS:
            (self.folder / f"{chart}.png").write_bytes(b"")  # No test here looks at a chart.
        write_report(self.folder, results, suspects, self.network, dataset, history, DEFAULTS)
        # A real run takes longer than the second to which a browser knows a file's time.
        self.seconds += 60
        os.utime(self.report, (self.seconds, self.seconds))
        return splits

    def open(self, path=None):
        self.page.goto("about:blank")
        self.page.goto((path or self.report).as_uri())
        self.page.wait_for_selector(READY)

    def show(self, dataset, first=(), **settings):
        self.build(dataset, first, **settings)
        self.open()

    def choose(self, image, text):
        """Open an image's dialog, and press the button there that has this text."""
        number = self.page.evaluate("id => data.images.id.indexOf(id)", image)
        assert number >= 0
        self.page.evaluate("number => { location.hash = `image=${number}` }", number)
        self.page.locator("#detail").get_by_role("button", name=text, exact=True).click()
        self.page.click("#close")
        self.page.wait_for_function("() => !location.hash")

    def decided(self):
        return int(self.page.inner_text("#decided").split()[0])

    def save(self, *, apply=False):
        """The id, action and label of each saved row. With `apply`, the file is put in place."""
        with self.page.expect_download() as download:
            self.page.click("#save")
        if apply:
            download.value.save_as(self.corrections)
        with download.value.path().open(encoding="utf-8-sig") as file:
            return [(row["id"], row["action"], row["label"]) for row in csv.DictReader(file)]


@pytest.fixture
def site(browser, shipped, tmp_path):
    context, errors = browser.new_context(), []
    context.set_default_timeout(10_000)
    context.on("weberror", lambda event: errors.append(event.error))
    yield Site(tmp_path / "project", context.new_page(), shipped.network)
    context.close()
    assert errors == []


@pytest.fixture(scope="module")
def sources(sample, tmp_path_factory):
    """One folder of pictures, decoded at first, with one more picture, and with one more class."""
    folder = tmp_path_factory.mktemp("pictures")
    write_pictures(folder, sample, {"b": 20, "c": 20, "d": 20})
    found = {"first": decode(folder)}
    write_pictures(folder, sample, {"b": 1}, start=20)
    found["picture"] = decode(folder)
    write_pictures(folder, sample, {"b": 0, "c": 0, "d": 0, "a": 20})
    found["class"] = decode(folder)
    return found


@pytest.fixture
def source(sources):
    return sources["first"]


@pytest.fixture
def ids(source):
    """Three training images of the class b, for which the report suggests c."""
    return spell(source.ids[(source.labels == 0) & ~source.for_test])[:3].tolist()


def relabelled(dataset, images, name):
    chosen = np.isin(spell(dataset.ids), images)
    return replace(dataset, labels=np.where(chosen, dataset.classes.index(name), dataset.labels))


def decide_three(site, ids):
    """Make one decision of each kind, and return the rows that they stand for."""
    for image, text in zip(ids, ["Relabel as c", "Keep b", "Drop"], strict=True):
        site.choose(image, text)
    return [(ids[0], "relabel", "c"), (ids[1], "keep", ""), (ids[2], "drop", "")]


@pytest.mark.parametrize("place", ["other project", "same folder", "same path"])
@pytest.mark.parametrize("change", ["one label", "class names"])
def test_reports_on_other_labels_share_nothing(site, source, ids, tmp_path, place, change):
    if change == "one label":
        other = relabelled(source, spell(source.ids[source.labels == 2])[:1], "c")
    else:
        other = replace(source, classes=["b", "c", "z"])
    path = {
        "other project": tmp_path / "report.html",
        "same folder": site.folder / "copy.html",
        "same path": site.report,
    }[place]

    def show_other():
        site.build(other, ids)
        shutil.move(site.report, path)
        site.open(path)

    site.show(source, ids)
    rows = decide_three(site, ids)
    show_other()
    assert site.decided() == 0
    site.choose(ids[0], "Drop")
    site.choose(ids[1], "Drop")
    site.page.click("#undo")
    site.show(source, ids)
    for _ in rows[1:]:
        site.page.click("#undo")
    assert site.save() == rows[:1]
    show_other()
    assert site.save() == [(ids[0], "drop", "")]


def test_two_projects_with_the_same_labels_share_nothing(site, source, ids, tmp_path):
    site.show(source, ids)
    decide_three(site, ids)
    site.open(shutil.copy(site.report, tmp_path / "report.html"))
    assert site.decided() == 0


def test_other_labels_are_noticed_beside_a_new_picture(site, sources, source, ids):
    site.show(source, ids)
    rows = decide_three(site, ids)
    site.show(relabelled(sources["picture"], ids[:1], "d"), ids)
    assert site.decided() == 0
    site.show(sources["class"], ids)
    assert site.save() == rows


@pytest.mark.parametrize("change", ["picture", "class", "row"])
def test_unsaved_decisions_survive_a_rebuild(site, sources, source, ids, change):
    site.show(source, ids)
    rows = decide_three(site, ids)
    if change == "row":
        site.corrections.write_text(HEADER + "abcdefghijkl,drop,,\n")
        rows.insert(0, ("abcdefghijkl", "drop", ""))
    site.show(sources.get(change, source), ids, seed=1)
    assert site.decided() == 3
    pressed = site.page.locator(".suspect [aria-pressed=true]").all_inner_texts()
    assert sorted(pressed) == ["Drop", "Keep b", "Relabel as c"]
    assert site.save() == rows


def test_an_image_that_is_no_longer_listed_is_saved_if_its_label_stands(site, sample):
    # So many images are added that only each decided image's own label can tell.
    smaller = subset(sample, range(0, len(sample.ids), 2))
    ids = spell(smaller.ids[(smaller.labels == 3) & ~smaller.for_test])[-2:].tolist()
    site.show(smaller, ids)
    for image in ids:
        site.choose(image, "Relabel as 4")
    few = {"train_per_class": 5, "validation_per_class": 5, "test_per_class": 5}
    site.show(relabelled(sample, ids[1:], "8"), **few)
    assert not set(ids) & set(site.page.evaluate("data.images.id"))
    assert site.save() == [(ids[0], "relabel", "4")]


@pytest.mark.parametrize("action, label", [("relabel", "d"), ("keep", "")])
def test_a_later_row_wins_over_an_unsaved_decision(site, source, ids, action, label):
    site.show(source, ids)
    rows = decide_three(site, ids)
    site.corrections.write_text(f"{HEADER}{ids[2]},{action},{label},\n")
    site.show(source, ids)
    assert site.save() == [(ids[2], action, label), *rows[:2]]


@pytest.mark.parametrize("looked", [True, False])
@pytest.mark.parametrize("edit", ["changed", "deleted"])
def test_an_applied_decision_does_not_come_back(site, source, ids, looked, edit):
    site.show(source, ids)
    decide_three(site, ids)
    site.save(apply=True)
    site.build(source, ids)
    if looked:
        site.open()
        assert site.page.inner_text("#decided") == "0 decided"
    rows = [(ids[0], "relabel", "d")] if edit == "changed" else []
    site.corrections.write_text(HEADER + "".join(",".join(row) + ",\n" for row in rows))
    site.show(source, ids)
    assert site.page.is_disabled("#undo")
    assert site.save() == rows


def test_a_second_save_holds_the_first_and_a_lost_file_can_be_restored(site, source, ids):
    site.show(source, ids)
    site.choose(ids[0], "Drop")
    site.save()
    site.open()
    site.choose(ids[1], "Keep b")
    rows = [(ids[0], "drop", ""), (ids[1], "keep", "")]
    assert site.save() == rows
    site.show(source, ids, seed=1)
    assert site.decided() == 0
    site.page.get_by_role("button", name="Restore 2 that you saved").click()
    assert site.page.inner_text("#decided") == "2 decided"
    assert site.save() == rows


def test_decisions_made_after_saving_survive_the_run_that_applies_the_file(site, source, ids):
    site.show(source, ids)
    site.choose(ids[0], "Keep b")
    site.save(apply=True)
    site.choose(ids[0], "Drop")
    site.choose(ids[1], "Relabel as c")
    site.show(source, ids)
    assert site.save() == [(ids[0], "drop", ""), (ids[1], "relabel", "c")]


def test_a_tab_left_open_and_the_rebuilt_report_lose_nothing(site, source, ids):
    site.show(source, ids)
    site.choose(ids[0], "Drop")
    site.save(apply=True)
    old_tab = site.page
    site.page = old_tab.context.new_page()
    site.show(source, ids)
    site.choose(ids[1], "Keep b")
    old_tab.wait_for_selector("#decided:has-text('2 decided')")
    assert site.decided() == 1
    assert site.save() == [(ids[0], "drop", ""), (ids[1], "keep", "")]


def test_keep_keeps_a_corrected_label(site, source, ids):
    site.corrections.write_text(f"{HEADER}{ids[0].upper()},Relabel,D,seen twice\n")
    site.show(source)
    site.choose(ids[0], "Keep d")
    assert site.save(apply=True) == [(ids[0], "relabel", "d")]
    assert "seen twice" in site.corrections.read_text()
    splits = site.build(source)
    assert splits.labels[spell(splits.ids) == ids[0]].tolist() == [2]
