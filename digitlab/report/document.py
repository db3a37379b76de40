"""The whole run on one page that needs no network."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup, escape

from digitlab.evaluation.results import Results, headline
from digitlab.evaluation.saliency import saliency
from digitlab.evaluation.suspects import Suspects
from digitlab.evaluation.twins import find_twins
from digitlab.model.network import Network
from digitlab.report.captions import advice, captions
from digitlab.report.pad import pad_data
from digitlab.report.selection import Images, Selection, select
from digitlab.report.sprites import as_uri, image_sprite, signed_sprite
from digitlab.report.units import first_units
from digitlab.settings.params import Train
from digitlab.support.dataset import Dataset, spell
from digitlab.support.history import History
from digitlab.support.splits import SPLITS
from digitlab.support.spreadsheet import as_text

PICTURE_BYTES = 9_000_000  # which keeps the page under 15 MB
MOST_PICTURES, MOST_EXPLAINED, TRIAL = 25_000, 2000, 256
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
    splits, twins = results.splits, find_twins(results.splits)

    def sprites(images: Images) -> dict[str, Any]:
        originals = dataset.as_given[splits.rows[images]]
        return {"original": image_sprite(originals), "input": image_sprite(splits.inputs[images])}

    trial = np.linspace(0, len(splits.labels) - 1, TRIAL).astype(int)
    each = sum(len(sprite["uri"]) for sprite in sprites(trial).values()) / TRIAL
    # The network and the ids of a very large source take up to two thirds of the pictures' space.
    pad = pad_data(network, splits)
    taken = SHORT_ID_LETTERS * len(dataset.ids) + len(json.dumps(pad))
    picture_bytes = max(PICTURE_BYTES - taken, PICTURE_BYTES // 3)
    room = min(MOST_PICTURES, int(picture_bytes / each))
    selection = select(results, suspects, twins, room)
    units = first_units(network, history.first_weights, splits.inputs[::-1])
    explained = saliency(network, splits.inputs[selection.order[:MOST_EXPLAINED]])
    drawn = {
        "saliency": signed_sprite(explained),
        "weights": signed_sprite(units.pictures),
        "favourites": image_sprite(units.favourites),
    }
    first = selection.order[:TRIAL]
    is_unchanged = np.array_equal(dataset.as_given[splits.rows[first]], splits.inputs[first])

    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["count"] = "{:,}".format
    environment.filters |= {"code": _with_code, "plural": _plural}
    train = Train.model_construct(**params["train"])
    if train.epochs and train.epochs != history.epochs:
        ran = f"{history.epochs} ran, of {train.epochs} asked for"
        params = params | {"train": params["train"] | {"epochs": ran}}
    summary, texts = results.summary(), captions(history, splits.counts, train)
    page = environment.get_template("page/report.html").render(
        headline=headline(summary),
        notes=dataset.notes + splits.notes,
        advice=advice(history, train),
        charts={text: as_uri((folder / f"{n}.png").read_bytes()) for n, text in texts.items()},
        verdict=suspects.verdict(),
        flagged=int(suspects.flagged.sum()),
        mistakes=int(np.sum(results.wrong & splits.is_counted)),
        lists=selection.lists,
        writers=results.writer_accuracy(),
        twins=twins,
        clashing=sum(map(len, twins.groups)),
        units=units,
        params=params,
        splits=SPLITS,
        data={
            "images": _columns(results, suspects, selection),
            "sprites": sprites(selection.order[:room]) | drawn,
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


def _with_code(text: str) -> Markup:
    """Set what stands between backticks as code."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", escape(text)))


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _short_hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:10]


def _label_hashes(dataset: Dataset) -> dict[str, str]:
    """For each group of the source's images, a hash of their ids and a hash of their labels.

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
    """For each class, the first letters of its images' ids in the source, joined into one text.

    The page uses these to check the label of a decided image that it no longer lists.
    """
    short_ids = spell(dataset.ids).astype(f"U{SHORT_ID_LETTERS}")
    return ["".join(short_ids[dataset.labels == label]) for label in range(len(dataset.classes))]


def _positions(selection: Selection, images: int) -> Images:
    """The page knows an image by its place in the selection."""
    positions = np.full(images + 1, -1)
    positions[selection.order] = np.arange(len(selection.order))
    return positions


def _renumbered(nested: Any, positions: Images) -> Any:
    if isinstance(nested, dict):
        return {key: _renumbered(value, positions) for key, value in nested.items()}
    if isinstance(nested, list):
        return [_renumbered(value, positions) for value in nested]
    return positions[nested].tolist()


def _columns(results: Results, suspects: Suspects, selection: Selection) -> dict[str, list[Any]]:
    splits, rows = results.splits, selection.order
    twins = [selection.twin_of.get(image, -1) for image in rows.tolist()]
    columns = {
        "id": spell(splits.ids[rows]),
        "split": np.repeat(range(len(SPLITS)), splits.counts)[rows],
        "index": splits.indices[rows],
        "label": splits.labels[rows],
        "predicted": results.predicted[rows],
        "suggested": suspects.suggested[rows],
        "flagged": suspects.flagged[rows].astype(int),
        "twin": _positions(selection, len(splits.labels))[twins],
        "error": results.errors[rows].round(4),
        "labelScore": results.label_scores[rows].astype(float).round(3),
        "score": results.scores[rows].max(axis=1).astype(float).round(3),
        "labelEvidence": suspects.evidence[rows, splits.labels[rows]].astype(float).round(2),
        "evidence": suspects.evidence[rows, suspects.suggested[rows]].astype(float).round(2),
    }
    files = {"file": [splits.files[row] for row in rows]} if splits.files else {}
    return {name: values.tolist() for name, values in columns.items()} | files
