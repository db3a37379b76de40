"""The whole run on one page that needs no network."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup, escape

from digitlab.evaluation.collisions import find_collisions
from digitlab.evaluation.headline import headline
from digitlab.evaluation.results import Results
from digitlab.evaluation.saliency import saliency
from digitlab.evaluation.suspects import Suspects
from digitlab.model.scoring import Network
from digitlab.records.dataset import Dataset, spell
from digitlab.records.history import History
from digitlab.records.splits import SPLITS, Splits
from digitlab.report.advice import advice
from digitlab.report.charts import CHARTS
from digitlab.report.pad import pad_data
from digitlab.report.selection import Rows, Selection, select
from digitlab.report.sprites import as_uri, image_sprite, signed_sprite
from digitlab.report.units import first_units
from digitlab.settings.params import Train
from digitlab.storage.spreadsheet import as_text

PICTURE_BYTES = 9_000_000  # This keeps the page under 15 MB.
MOST_PICTURES = 25_000
MOST_EXPLAINED = 2000  # So many images get a picture of the pixels that decided their answer.
TRIAL = 256  # So many images are tried, to learn how large their pictures are.
# This many letters of an id tell an image from a million others, nearly always.
SHORT_ID_LETTERS = 7
# Labels are hashed in this many groups, so that a few new images leave most hashes as they were.
LABEL_GROUPS = 256


def write_report(
    folder: Path,
    results: Results,
    suspects: Suspects,
    network: Network,
    dataset: Dataset,
    history: History,
    params: dict[str, Any],
) -> None:
    """Write report.html into a folder that already holds the charts."""
    splits = results.splits
    collisions, pad = find_collisions(splits), pad_data(network, splits)
    room = _room_for_pictures(dataset, splits, pad)
    selection = select(results, suspects, collisions, room)
    units = first_units(network, history.first_weights, splits.inputs[::-1])
    explained = saliency(network, splits.inputs[selection.order[:MOST_EXPLAINED]])
    drawn = {
        "saliency": signed_sprite(explained),
        "weights": signed_sprite(units.pictures),
        "favourites": image_sprite(units.favourites),
    }
    first = selection.order[:TRIAL]
    is_unchanged = np.array_equal(dataset.as_given[splits.rows[first]], splits.inputs[first])

    train = Train.model_construct(**params["train"])
    if train.epochs and train.epochs != history.epochs:
        ran = f"{history.epochs} ran, of {train.epochs} asked for"
        params = params | {"train": params["train"] | {"epochs": ran}}
    charts = {
        chart.caption: as_uri((folder / f"{name}.png").read_bytes())
        for name, chart in CHARTS.items()
        if chart.caption and not (chart.needs_fixed_order and train.shuffle)
    }
    page = _template().render(
        headline=headline(results.summary()),
        notes=dataset.notes + splits.notes,
        advice=advice(history, train),
        charts=charts,
        verdict=suspects.verdict(),
        flagged=int(suspects.flagged.sum()),
        mistakes=int(np.sum(results.wrong & splits.is_counted)),
        lists=selection.lists,
        writers=results.writer_accuracy(),
        collisions=collisions,
        colliding=sum(map(len, collisions.groups)),
        units=units,
        params=params,
        splits=SPLITS,
        data={
            "images": _columns(results, suspects, selection),
            "sprites": _sprites(dataset, splits, selection.order[:room]) | drawn,
            "pad": pad,
            "canJudge": suspects.can_tell,
            "isUnchanged": is_unchanged,
            "total": len(splits.labels),
            "splits": SPLITS,
            "classes": splits.classes,
            "classCells": as_text(splits.classes).tolist(),
            "confusion": {split: results.confusion(split).tolist() for split in SPLITS},
            "corrections": splits.corrections,
            "correctionsHash": _short_hash(splits.corrections),
            "labelHashes": _label_hashes(dataset),
            "classMembers": _class_members(dataset),
            "shortIdLetters": SHORT_ID_LETTERS,
            **_renumbered(selection.lists, _positions(selection, len(splits.labels))),
        },
    )
    (folder / "report.html").write_bytes(page.encode())


def _sprites(dataset: Dataset, splits: Splits, rows: Rows) -> dict[str, Any]:
    originals = dataset.as_given[splits.rows[rows]]
    return {"original": image_sprite(originals), "input": image_sprite(splits.inputs[rows])}


def _room_for_pictures(dataset: Dataset, splits: Splits, pad: dict[str, Any]) -> int:
    """Return how many images can have a picture on the page."""
    trial = _sprites(dataset, splits, np.linspace(0, len(splits.labels) - 1, TRIAL).astype(int))
    bytes_per_image = sum(len(sprite["uri"]) for sprite in trial.values()) / TRIAL
    # The network and the ids of a very large source take up to two thirds of the pictures' space.
    taken = SHORT_ID_LETTERS * len(dataset.ids) + len(json.dumps(pad))
    free = max(PICTURE_BYTES - taken, PICTURE_BYTES // 3)
    return min(MOST_PICTURES, int(free / bytes_per_image))


def _template() -> Template:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"count": "{:,}".format, "code": _with_code, "plural": _plural}
    return environment.get_template("page/report.html")


def _with_code(text: str) -> Markup:
    """Set what stands between backticks as code."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", escape(text)))


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _short_hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:10]


def _label_hashes(dataset: Dataset) -> dict[str, str]:
    """Return a hash of the ids and a hash of the labels, for each group of the source's images.

    The page uses these to tell a source with more images from a source with other labels.
    Labels are hashed by name, because a new class renumbers the others.
    """
    groups, hashes = dataset.ids % LABEL_GROUPS, {}
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        ids = dataset.ids[rows].tolist()
        names = [dataset.classes[label] for label in dataset.labels[rows]]
        hashes[_short_hash(sorted(ids))] = _short_hash(sorted(zip(ids, names, strict=True)))
    return hashes


def _class_members(dataset: Dataset) -> list[str]:
    """Return one text for each class, which joins the first letters of its images' ids.

    The page uses these to check the label of a decided image that it no longer lists.
    """
    short_ids = spell(dataset.ids).astype(f"U{SHORT_ID_LETTERS}")
    return ["".join(short_ids[dataset.labels == label]) for label in range(len(dataset.classes))]


def _positions(selection: Selection, images: int) -> Rows:
    """The page knows an image by its place in the selection."""
    positions = np.full(images + 1, -1)
    positions[selection.order] = np.arange(len(selection.order))
    return positions


def _renumbered(nested: Any, positions: Rows) -> Any:
    if isinstance(nested, dict):
        return {key: _renumbered(value, positions) for key, value in nested.items()}
    if isinstance(nested, list):
        return [_renumbered(value, positions) for value in nested]
    return positions[nested].tolist()


def _columns(results: Results, suspects: Suspects, selection: Selection) -> dict[str, list[Any]]:
    splits, rows = results.splits, selection.order
    partners = [selection.collides_with.get(image, -1) for image in rows.tolist()]
    columns = {
        "id": spell(splits.ids[rows]),
        "split": np.repeat(range(len(SPLITS)), splits.counts)[rows],
        "index": splits.indices[rows],
        "label": splits.labels[rows],
        "predicted": results.predicted[rows],
        "suggested": suspects.suggested[rows],
        "flagged": suspects.flagged[rows].astype(int),
        "collidesWith": _positions(selection, len(splits.labels))[partners],
        "error": results.errors[rows].round(4),
        "labelScore": results.label_scores[rows].astype(float).round(3),
        "score": results.scores[rows].max(axis=1).astype(float).round(3),
        "labelEvidence": suspects.evidence[rows, splits.labels[rows]].astype(float).round(2),
        "evidence": suspects.evidence[rows, suspects.suggested[rows]].astype(float).round(2),
    }
    files = {"file": [splits.files[row] for row in rows]} if splits.files else {}
    return {name: values.tolist() for name, values in columns.items()} | files
