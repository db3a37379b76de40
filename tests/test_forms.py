"""Data sets as people store them give their own images and labels, or a question: never others."""

import bz2
import gzip
import hashlib
import io
import json
import pickle
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow
import pytest
from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet

from digitlab.errors import DigitlabError
from digitlab.pictures.fitting import single_image
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from digitlab.sources.layout import Manifest
from digitlab.sources.question import Question
from digitlab.training.train import train
from tests.helpers import ROOT, idx_bytes, preprocess_params, snapshot_of, train_params

# For each form of make_forms.py: how many of its images are read, and the sizes of any given parts.
READ = dict.fromkeys(
    [
        "label-last-28",
        "label-last-8x8",
        "label-last-ink-1",
        "label-last-ink-255",
        "levels-0-16",
        "levels-0-1",
        "floats-0-1",
        "usps-like",
        "dark-on-light",
        "transposed",
        "csv-gz",
        "other-suffix",
        "note-in-header",
        "openml",
        "one-hot-first",
        "one-hot-last",
        "npy-pair",
        "parquet",
        "idx-x-y",
    ],
    (300,),
)
READ |= dict.fromkeys(["separate-labels", "npz", "npz-named-images"], (200, 0, 100))
READ |= dict.fromkeys(["zip", "label-in-name", "flat-with-csv", "per-writer", "blank-class"], (80,))
READ |= dict.fromkeys(["flat-train-test", "classes-beside-test"], (60, 0, 20))
READ |= {"train-val-test": (60, 10, 10), "train-valid": (60, 20), "unlabelled-test": (70,)}
READ |= {"train-valid-test-csv": (200, 50, 50), "kaggle": (280,), "npy-per-class": (90,)}
REFUSED = {"one-empty-file": r"3/cut\.png", "tiny-class": "these have fewer: 10\\. Add images"}
REFUSED |= {"mat": "a MATLAB file", "arff": "an ARFF file"}


def decoded(source, folder):
    """A snapshot must give just what its source gives."""
    direct, packed = decode(source), decode(snapshot_of(source, folder))
    for name in "images", "labels", "parts", "ids", "files", "classes", "image_format", "writers":
        assert np.array_equal(getattr(direct, name), getattr(packed, name))
    return direct


def small(image, side, *, square=False):
    """Cropped to the ink, or to a square around it, and resized."""
    left, top, right, bottom = box = Image.fromarray(image).getbbox()
    if square:
        length, x, y = max(right - left, bottom - top), left + right, top + bottom
        box = (x - length) // 2, (y - length) // 2, (x + length) // 2, (y + length) // 2
    return np.asarray(Image.fromarray(image).crop(box).resize((side, side), Image.BOX), float)


@pytest.mark.parametrize("form", READ)
def test_each_form_gives_its_images_and_labels(forms, sample, tmp_path, form):
    data, (_, *given) = decoded(forms / form, tmp_path), READ[form]
    assert len(data.images) == sum(READ[form])
    assert np.bincount(data.parts, minlength=3)[1 : 1 + len(given)].tolist() == given
    assert ("no label" in " ".join(data.notes)) == (form in ("kaggle", "unlabelled-test"))
    assert data.images.max() >= 240
    assert np.median(data.images) < 128

    images, labels = (each[sample.for_test] for each in (sample.images, sample.labels))
    assert data.classes == (
        ["ring", "stick", "swan"] if "per-class" in form else list("0123456789")
    )
    for label in range(form == "blank-class", len(data.classes)):
        ours = data.images[data.labels == label]
        theirs = images[labels == label][: len(ours)]
        if ours.shape[1] == 28 and form != "levels-0-1":
            gaps = np.abs(ours[:, None].astype(int) - theirs).max(axis=(2, 3))
            assert gaps.min(axis=0).max() <= 1
        else:  # shrunk or binarized
            side, square = ours.shape[1], "-ink-" not in form
            wanted = (
                theirs if side == 28 else [small(image, side, square=square) for image in theirs]
            )
            pairs = zip(ours, wanted, strict=True)
            assert min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs) > 0.75

    splits = preprocess(data, preprocess_params(FAST))
    examples = splits.examples("train"), splits.examples("validation")
    _, history = train(train_params(FAST, min_steps=40), *examples, len(data.classes))
    assert history.accuracies[-1, 0] > 0.8


@pytest.mark.parametrize("form", REFUSED)
def test_each_refusal_names_its_cause_and_its_advice_works(forms, tmp_path, form):
    with pytest.raises(DigitlabError, match=REFUSED[form]) as caught:
        decoded(forms / form, tmp_path)
    if lines := re.findall(r"^  (import .*|images, .*)", str(caught.value), re.M):
        folder = shutil.copytree(forms / form, tmp_path / "converted")
        subprocess.run([sys.executable, "-c", "\n".join(lines)], cwd=folder, check=True)
        assert len(decode(folder).classes) == 10
    assert bool(lines) == (form in ("mat", "arff"))


def test_a_dark_table_gives_the_plain_ones_images_and_form(forms):
    dark, plain = decode(forms / "dark-on-light"), decode(forms / "label-last-28")
    assert np.array_equal(dark.images, plain.images)
    assert dark.image_format["levels"] == plain.image_format["levels"] | {"dark": True}
    scan = np.float32(255 - plain.images[0].repeat(3, axis=0).repeat(3, axis=1))
    assert np.array_equal(
        single_image(scan, dark.image_format), single_image(scan, plain.image_format)
    )


class Bomb:
    def __reduce__(self):
        return sys.exit, ("a pickle was opened",)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("mnist.pkl.gz", gzip.compress(pickle.dumps(Bomb())), "is a pickle"),
        ("old.p", pickle.dumps(Bomb(), 0), "is a pickle"),
        ("usps.h5", b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5.*\n.*h5py"),
        ("usps.bz2", bz2.compress(b"7 1:-1.0 2:-0.5 3:1\n" * 9), "LIBSVM"),
        ("digits.zip", b"PK", "not a whole zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DigitlabError, match=message):
        decode(tmp_path)


def test_a_pickle_inside_numpys_format_stays_shut(tmp_path):
    np.savez(tmp_path / "data", x=np.array([Bomb()]))
    with pytest.raises(DigitlabError, match="pickle, which is never opened"):
        decode(tmp_path)


def test_a_zip_may_not_be_too_large_or_leave_its_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("digitlab.sources.files.MAX_BYTES", 10**6)
    for name, size, message in ("../x.csv", 9, "outside its folder"), ("x.csv", 10**7, "limit"):
        with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, bytes(size))
        for source in tmp_path, tmp_path / "data.zip":
            with pytest.raises(DigitlabError, match=message):
                decode(source)


def test_emnists_manifest_picks_one_set_from_its_zip(sample, tmp_path, monkeypatch):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, start in ("balanced", 0), ("digits", 500):
            archive.writestr(f"gzip/emnist-{name}-mapping.txt", "0 48\n1 49\n")
            for part, rows in ("train", np.arange(100)), ("test", np.arange(100, 150)):
                images, labels = (
                    sample.images[start + rows],
                    np.uint8(sample.labels[start + rows] + 5),
                )
                for kind, array in ("images-idx3", images.swapaxes(1, 2)), ("labels-idx1", labels):
                    path = f"gzip/emnist-{name}-{part}-{kind}-ubyte.gz"
                    archive.writestr(path, gzip.compress(idx_bytes(array)))
    digest = hashlib.md5(file.getvalue()).hexdigest()
    monkeypatch.setenv("DIGITLAB_CACHE", str(tmp_path))
    (tmp_path / "downloads").mkdir()
    (tmp_path / f"downloads/md5-{digest}").write_bytes(file.getvalue())
    manifest = Manifest.load(ROOT / "data/sources/emnist.yaml").model_dump()
    manifest |= {"files": {"gzip.zip": f"md5:{digest}"}, "mirrors": ["http://127.0.0.1:9/"]}
    (tmp_path / "emnist.yaml").write_text(json.dumps(manifest))
    data = decoded(tmp_path / "emnist.yaml", tmp_path)
    assert np.array_equal(data.images, sample.images[:150])
    assert data.classes == list("56789ABCDE")


def test_parts_on_two_scales_are_refused(sample, tmp_path):
    x, y = sample.images[:200], sample.labels[:200]
    np.savez(
        tmp_path / "data", x_train=x[:150], y_train=y[:150], x_test=x[150:] / 255, y_test=y[150:]
    )
    with pytest.raises(DigitlabError, match="one scale"):
        decode(tmp_path)


def write_table(folder, name, flat, labels, style, generator):
    one_hot = np.eye(labels.max() + 1, dtype=int)[labels]
    columns = {"first": [labels, flat], "last": [flat, labels], "second file": [flat]}
    columns |= {"one-hot first": [one_hot, flat], "one-hot last": [flat, one_hot]}
    separator = generator.choice([",", ";", " ", "\t"])
    np.savetxt(
        folder / f"{name}{generator.choice(['.csv', '.txt', '.data.gz'])}",
        np.column_stack(columns[style]),
        "%.6g",
        separator,
    )
    if style == "second file":
        np.savetxt(folder / f"{name}_labels.csv", labels, "%d")


def write_arrays(folder, name, images, labels, style):
    flat = images.reshape(len(images), -1)
    if style == "npz":
        np.savez(folder / name, flat, labels)
    elif style == "npy":
        np.save(folder / f"X_{name}", images[..., None])
        np.save(folder / f"y_{name}", np.eye(labels.max() + 1)[labels])
    elif style == "parquet":
        table = pyarrow.table({"label": labels, "image": images.tolist()})
        parquet.write_table(table, folder / f"{name}-00000.parquet")
    else:
        (folder / f"{name}-x").write_bytes(idx_bytes(np.float32(images)))
        (folder / f"{name}-y").write_bytes(idx_bytes(np.uint8(labels)))


def write_pictures(folder, name, images, labels, style):
    counts, rows = np.zeros(20, int), ["file,class"]
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        fields = {"label": label, "n": f"{name}{number}", "k": counts[label], "writer": number % 2}
        path = folder / name / f"{style.format(**fields)}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
        counts[label] += 1
        rows.append(f"{path.name},{label}")
    if "label" not in style:
        (folder / f"{name}.csv").write_text("\n".join(rows))


TABLES = ["first", "last", "one-hot first", "one-hot last", "second file"]
ARRAYS = ["npz", "npy", "parquet", "idx"]
PICTURES = ["{label}/{k}", "{label}_{k}", "{n}-{label}", "writer{writer}/{label}/{k}", "{n}"]
PICTURES += ["{label}/group{writer}x/{k}", "writer{writer}/{label}_{n}"]


@settings(max_examples=150, phases=[Phase.generate])
@given(
    style=st.sampled_from(TABLES * 2 + ARRAYS + PICTURES),
    classes=st.integers(2, 11),
    side=st.sampled_from([5, 8, 12]),
    levels=st.sampled_from([(0, 255, 256), (0, 255, 2), (0, 1, 2), (0, 16, 17), (-1, 1, 256)]),
    flags=st.tuples(*[st.booleans()] * 4),
    seed=st.integers(0, 999),
)
@pytest.mark.slow
def test_any_small_data_set_comes_back_or_asks(
    sample, tmp_path_factory, style, classes, side, levels, flags, seed
):
    (low, high, steps), (dark, with_test, zipped, cropped) = levels, flags
    generator, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("any")
    count = classes * int(generator.integers(6, 10))
    labels = np.concatenate([generator.permutation(count) % classes, np.arange(classes)])
    images = sample.images[generator.choice(6000, len(labels), replace=False)]
    if style not in PICTURES:
        ink = np.array([small(image, side) for image in images])
        ink[:, [0, -1]] *= cropped  # otherwise the corners are sometimes ink
        images = np.rint(
            np.rint((ink / ink[:count].max()).clip(0, 1) * (steps - 1)) * 255 / (steps - 1)
        )
        values = low + (high - low) * np.rint(
            (255 - images if dark else images) / 255 * (steps - 1)
        ) / (steps - 1)

    parts = (
        {"train": slice(count), "test": slice(count, None)} if with_test else {"set": slice(None)}
    )
    for name, rows in parts.items():
        if style in TABLES:
            flat = values[rows].reshape(-1, side * side)
            write_table(folder, name, flat, labels[rows], style, generator)
        elif style in ARRAYS:
            write_arrays(folder, name, values[rows], labels[rows], style)
        else:
            write_pictures(folder, name, images[rows], labels[rows], style)
    if zipped:
        folder = folder.with_name(shutil.make_archive(folder, "zip", folder).rsplit("/", 1)[1])

    try:
        data = decode(folder)
    except Question:
        event("asked")
        return
    assert data.classes == [str(label) for label in range(classes)]
    assert data.for_test.sum() == classes or not with_test
    assert len(data.images) == len(images)
    gaps = np.abs(data.images[:, None].astype(int) - images).max(axis=(2, 3))
    assert ((gaps <= 1) & (data.labels[:, None] == labels)).any(axis=0).all()


def test_two_readings_that_fit_are_asked_about_and_settled(tmp_path):
    generator = np.random.default_rng(0)
    bits = generator.integers(0, 2, (60, 65))
    np.savetxt(tmp_path / "bits.csv", bits, "%d", ",")
    with pytest.raises(DigitlabError, match=r'(?s)label: "first".*label: "last"'):
        decode(tmp_path)
    (tmp_path / "source.yaml").write_text("label: last\nink: dark\nshape: [4, 16]\nlevels: [0, 5]")
    data = decode(tmp_path)
    assert np.array_equal(data.labels, bits[:, -1])
    assert np.array_equal(data.images, 255 - 51 * bits[:, :-1].reshape(60, 4, 16))


LISTS = {
    "Roboflow": {"_classes.csv": ("filename, X, Y, Z", "{n}.png, {x}, {y}, {z}", range(30))},
    "Hugging Face": {
        "metadata.jsonl": ("", '{{"file_name": "{n}.png", "label": "{c}"}}', range(30))
    },
    "a split column": {"all.csv": ("id,split,class", "{n},{part},{c}", range(30))},
    "a table for each part": {
        "train.csv": ("file,class", "{n}.png,{c}", range(21)),
        "test.csv": ("file,class", "{n}.png,{c}", range(21, 30)),
    },
}


@pytest.mark.parametrize("form", LISTS)
def test_tables_give_pictures_their_labels_and_parts(sample, tmp_path, form):
    fields = [
        {"n": f"w{n % 2}_{n}", "c": "XYZ"[n % 3], "part": ["train", "test"][n > 20]}
        for n in range(30)
    ]
    for n, each in enumerate(fields):
        each |= dict(zip("xyz", np.eye(3, dtype=int)[n % 3], strict=True))
        Image.fromarray(sample.images[n]).save(tmp_path / f"{each['n']}.png")
    for name, (header, row, numbers) in LISTS[form].items():
        (tmp_path / name).write_text(
            "\n".join([header, *(row.format(**fields[n]) for n in numbers)])
        )
    data = decode(tmp_path)
    numbers = np.array([int(file[3:-4]) for file in data.files])
    assert data.classes == list("XYZ")
    assert np.array_equal(data.labels, numbers % 3)
    assert np.array_equal(data.for_test, numbers > 20) == ("split" in form or "part" in form)


def test_a_pattern_that_matches_nothing_is_refused(sample, tmp_path):
    np.savez(tmp_path / "a", x=sample.images[:99], y=sample.labels[:99])
    (tmp_path / "source.yaml").write_text("parts: {train: a.npz, test: b.npz}")
    with pytest.raises(DigitlabError, match="for test matches no file"):
        decode(tmp_path)


def test_a_row_may_be_longer_than_the_csv_modules_limit_for_a_cell(tmp_path):
    pixels = np.random.default_rng(0).integers(100, 256, (6, 200 * 200))
    np.savetxt(tmp_path / "large.csv", np.column_stack([[0, 1] * 3, pixels]), "%d", ",")
    (tmp_path / "source.yaml").write_text("label: first\nink: bright")
    assert np.array_equal(decode(tmp_path).images.reshape(6, -1), pixels)
