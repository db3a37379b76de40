"""The same images decode alike in every form, and bad files are named."""

import gzip
import lzma
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from digitlab.errors import DigitlabError
from digitlab.preprocessing.preprocess import preprocess
from digitlab.preprocessing.splitting import parts_with_test
from digitlab.records.dataset import TEST
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from tests.helpers import FASHION, idx_bytes, preprocess_params, write_pictures

PIXELS = [f"pixel{n}" for n in range(784)]


@pytest.fixture(scope="module")
def parts(sample):
    rows = {"train": slice(0, 60), "test": slice(6000, 6030)}
    return {part: (sample.images[r], sample.labels[r].astype("u1")) for part, r in rows.items()}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_idx(folder, parts, pattern="{t10k}-{kind}-idx{axes}-ubyte", pack=bytes, change=None):
    for part, arrays in parts.items():
        for kind, array in zip(
            ("images", "labels"), change(*arrays) if change else arrays, strict=True
        ):
            t10k = part.replace("test", "t10k")
            name = pattern.format(part=part, t10k=t10k, kind=kind, axes=array.ndim)
            write(folder / name, pack(idx_bytes(array)))


def table(images, labels, header=("label", *PIXELS), row=lambda label, pixels: [label, *pixels]):
    rows = [row(label, image.ravel()) for image, label in zip(images, labels, strict=True)]
    return "".join(",".join(map(str, cells)) + "\n" for cells in [header, *rows] if cells)


def assert_same(dataset, parts, sample):
    assert np.array_equal(dataset.images, np.concatenate([x for x, _ in parts.values()]))
    assert np.array_equal(dataset.labels, np.concatenate([y for _, y in parts.values()]))
    assert np.array_equal(dataset.ids[:60], sample.ids[:60])
    assert dataset.indices.tolist() == [*range(60), *range(30)]
    assert dataset.for_test.tolist() == [False] * 60 + [True] * 30
    assert dataset.image_format["handwriting"]


IDX_FORMS = {
    "plain": [{}],
    "xz": [{"pattern": "{part}-{kind}-idx{axes}-ubyte.xz", "pack": lzma.compress}],
    "unpacked by the browser": [{"pattern": "{t10k}-{kind}-idx{axes}-ubyte.gz"}],
    "packed without saying so": [{"pack": gzip.compress}],
    "dotted capitals": [{"pattern": "{t10k}-{kind}.IDX{axes}-UBYTE"}],
    "Kaggle": [{"pattern": "{t10k}-{kind}-idx{axes}-ubyte/{t10k}-{kind}-idx{axes}-ubyte"}],
    "folders": [{"pattern": "{part}/{kind}.idx"}],
    "torchvision": [
        {"pattern": "MNIST/raw/{t10k}-{kind}-idx{axes}-ubyte"},
        {"pattern": "MNIST/raw/{t10k}-{kind}-idx{axes}-ubyte.gz", "pack": gzip.compress},
    ],
    "QMNIST": [
        {
            "pattern": "qmnist-{part}-{kind}-idx{axes}-int",
            "change": lambda x, y: (x, (y[:, None] + np.arange(8)).astype("i4")),
        }
    ],
    "EMNIST": [
        {
            "pattern": "emnist-letters-{part}-{kind}-idx{axes}-ubyte",
            "change": lambda x, y: (x.swapaxes(1, 2), y + 1),
        }
    ],
    "floats": [{"change": lambda x, y: (x.astype("f4"), y.astype("f8"))}],
}


@pytest.mark.parametrize("form", IDX_FORMS)
def test_idx_forms(tmp_path, parts, sample, form):
    for options in IDX_FORMS[form]:
        write_idx(tmp_path, parts, **options)
    write(tmp_path / "._train-images-idx3-ubyte", b"junk from macOS")
    dataset = decode(tmp_path)
    assert_same(dataset, parts, sample)
    assert dataset.classes == list("ABCDEFGHIJ" if form == "EMNIST" else "0123456789")


CSV_FORMS = {
    "Kaggle": table,
    "no header": lambda *part: table(*part, header=None),
    "numbered header": lambda *part: table(*part, header=range(785)),
    "capitals": lambda *part: table(*part).upper(),
    "label last": lambda *part: table(*part, (*PIXELS, "class"), lambda y, x: [*x, y]),
    "row numbers": lambda *part: table(*part, ("", "label", *PIXELS), lambda y, x: [900, y, *x]),
    "columns reversed": lambda *part: table(
        *part, [*PIXELS[::-1], "y"], lambda y, x: [*x[::-1], y]
    ),
    "label last, oddly named": lambda *part: table(*part, (*PIXELS, "n"), lambda y, x: [*x, y]),
    "savetxt": lambda *part: table(*part, None, lambda y, x: [f"{v:e}" for v in (y, *x)]),
    "decimal commas": lambda *part: table(*part, None).replace(",", ",0;"),
    "title with commas": lambda *part: "Digits, by us, in May, 2026, at school\n" + table(*part),
    "tabs": lambda *part: table(*part).replace(",", "\t"),
    "spaces": lambda *part: table(*part).replace(",", ", "),
    "quoted": lambda *part: '"' + table(*part).replace(",", '","').replace("\n", '"\n"')[:-1],
    "decimals": lambda *part: table(*part, None, lambda y, x: [float(y), *map(float, x)]),
    "title without header": lambda *part: "My digits, 2026\n\n" + table(*part, header=None),
    "spreadsheet": lambda *part: (
        "\ufeff"
        + ("Digits" + "," * 784 + "\n" + table(*part).replace("\n", ",\n" + "," * 785 + "\n\n", 3))
        .replace(",", ";")
        .replace("\n", "\r\n")
    ),
}


@pytest.mark.parametrize("form", CSV_FORMS)
@pytest.mark.slow
def test_csv_forms(tmp_path, parts, sample, form):
    for part, arrays in parts.items():
        write(tmp_path / f"MNIST_{part}.CSV", CSV_FORMS[form](*arrays))
    assert_same(decode(tmp_path), parts, sample)


@pytest.mark.parametrize("header", [PIXELS, None, ["id", *PIXELS]])
def test_kaggles_test_file_is_never_read_as_labelled(tmp_path, parts, header):
    write(tmp_path / "train.csv", table(*parts["train"]))
    numbered = header and len(header) > 784
    write(
        tmp_path / "test.csv", table(*parts["test"], header, lambda y, x: [y, *x][not numbered :])
    )
    write(tmp_path / "sample_submission.csv", "ImageId,Label\n1,0\n2,0\n")
    dataset = decode(tmp_path)
    assert len(dataset.images) == 60
    splits = preprocess(dataset, preprocess_params(FAST))
    assert set(splits.examples("test")[1]) == set(range(10))
    assert "held out" in " ".join(splits.notes)
    assert re.search(r"left out: test.csv, line .* 26 more. `digitlab predict`", str(dataset.notes))


@pytest.mark.parametrize("header", [("label", *PIXELS), None])
@pytest.mark.parametrize("line", [0, 7])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda cells: [*cells[:9], "256", *cells[10:]],
            ": pixel 8 is 256, which is not a whole number",
        ),
        (
            lambda cells: [*cells[:9], "0.5", *cells[10:]],
            ": pixel 8 is 0.5, which is not a whole number",
        ),
        (
            lambda cells: [*cells[:9], "-1", *cells[10:]],
            ": pixel 8 is -1, which is not a whole number",
        ),
        (lambda cells: [*cells[:9], "", *cells[10:]], ", column 10: the pixel ''"),
        (lambda cells: cells[:-1], ": 784 cells"),
        (lambda cells: cells[:3], ": 3 cells"),
        (lambda cells: [*cells, "0"], ": 786 cells"),
    ],
)
def test_a_bad_row_is_named_with_its_place(tmp_path, parts, header, line, spoil, message):
    lines, line = table(*parts["train"], header).splitlines(), line + bool(header)
    lines[line] = ",".join(spoil(lines[line].split(",")))
    write(tmp_path / "digits.csv", "\n".join(lines))
    with pytest.raises(DigitlabError, match=f"digits.csv, line {line + 1}{message}"):
        decode(tmp_path)


@pytest.mark.parametrize("header", [("label", *PIXELS), None])
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize("missing", ["", "#N/A", "NA"])
def test_a_row_without_a_label_is_left_out_by_its_line(tmp_path, parts, header, row, missing):
    images, labels = parts["train"]
    cells = [missing if n == row else label for n, label in enumerate(labels)]
    write(tmp_path / "train.csv", table(images, cells, header))
    write(tmp_path / "test.csv", table(*parts["test"], header))
    dataset = decode(tmp_path)
    kept = np.delete(np.arange(60), row)
    assert dataset.indices.tolist() == [*kept, *range(30)]
    assert np.array_equal(dataset.images[:59], images[kept])
    assert np.array_equal(dataset.labels[:59], labels[kept])
    assert f"left out: train.csv, line {row + 1 + bool(header)}." in str(dataset.notes)


def test_labels_that_only_start_as_numbers_and_the_syllable_na(tmp_path, sample):
    write(tmp_path / "a.csv", table(sample.images[:60], [0] * 20 + [1] * 20 + ["na"] * 20, None))
    dataset = decode(tmp_path)
    assert dataset.classes == ["0", "1", "na"]
    assert np.array_equal(dataset.images, sample.images[:60])


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        (
            "train-images-idx3-ubyte",
            "train-labels-idx1-ubyte",
            "has labels, and there are no images",
        ),
        (
            "train-labels-idx1-ubyte",
            "train-images-idx3-ubyte",
            "train-images-idx3-ubyte has images and no labels",
        ),
        ("train-labels-idx1-ubyte", "t10k-labels-idx1-ubyte", "60 images, but .* 30 labels"),
        ("train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte", "30 images, but .* 60 labels"),
        ("train-labels-idx1-ubyte", None, "has images and no labels"),
    ],
)
def test_idx_files_that_do_not_fit_together(tmp_path, parts, name, source, message):
    write_idx(tmp_path, parts)
    shutil.copy(tmp_path / source, tmp_path / name) if source else (tmp_path / name).unlink()
    with pytest.raises(DigitlabError, match=message):
        decode(tmp_path)


def test_an_unclear_folder_says_what_it_holds(tmp_path, parts):
    write(tmp_path / "digits.doc", b"junk")
    with pytest.raises(DigitlabError, match=r"Found: digits\.doc"):
        decode(tmp_path)
    for name, part in ("a.csv", "train"), ("b.csv", "test"):
        write(tmp_path / name, table(*parts[part]))
    with pytest.raises(DigitlabError, match=r"(?s)60 train.*/a.csv.*90 train.*/b.csv"):
        decode(tmp_path)
    write(tmp_path / "source.yaml", "parts: {train: a.csv, test: b.*}")
    assert decode(tmp_path).for_test.tolist() == [False] * 60 + [True] * 30


def test_two_spellings_of_a_label_are_refused(tmp_path, parts):
    images, _ = parts["train"]
    write(tmp_path / "letters.csv", table(images, ["a", "A", "e\u0301", "\u00e9"] * 15))
    assert decode(tmp_path).classes == ["A", "a", "\u00e9"]
    write(tmp_path / "letters.csv", table(images, ["cat", "Cat", "dog"] * 20))
    with pytest.raises(DigitlabError, match="'Cat' and 'cat' look alike"):
        decode(tmp_path)


@pytest.mark.slow
def test_real_qmnist_labels(tmp_path, test_data):
    shutil.copy(test_data / "idx/qmnist-train-labels-idx2-int.gz", tmp_path)
    images = test_data / "mnist/train-images-idx3-ubyte.gz"
    shutil.copy(images, tmp_path / "qmnist-train-images-idx3-ubyte.gz")
    assert np.array_equal(decode(tmp_path).labels, decode(test_data / "mnist").labels[:60000])


@pytest.mark.skipif(not FASHION.exists(), reason="needs Debian's dataset-fashion-mnist")
@pytest.mark.slow
def test_clothes_are_not_taken_for_handwriting(tmp_path):
    dataset = decode(FASHION)
    assert not dataset.image_format["handwriting"]
    for number in range(80):
        path = tmp_path / f"{dataset.labels[number]}/{number}.png"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(dataset.images[number]).save(path)
    pictures = decode(tmp_path)
    assert not pictures.image_format["handwriting"]
    assert np.array_equal(pictures.images[0], dataset.images[int(Path(pictures.files[0]).stem)])


def test_a_new_picture_leaves_the_others_in_their_splits(tmp_path, sample):
    write_pictures(tmp_path / "7b", sample, {"ноль": 30, "one": 22, "10": 9, "9": 9})
    write(tmp_path / "7b/one/.DS_Store", b"junk")
    write(tmp_path / "7b/one/Thumbs.db", b"junk")
    write(tmp_path / "pupils.csv", "name,age,class,hand,pen,day\nJürgen,9,b,l,x,1".encode("cp1252"))
    before = decode(tmp_path)
    assert before.classes == ["9", "10", "one", "ноль"]
    assert before.image_format["handwriting"]
    assert np.bincount(before.labels[parts_with_test(before) == TEST]).tolist() == [2, 2, 4, 6]

    write_pictures(tmp_path / "7b", sample, {"ноль": 1}, start=30)
    after = decode(tmp_path)
    held_out = [
        set(np.array(each.files)[parts_with_test(each) == TEST]) for each in (before, after)
    ]
    assert len((held_out[0] ^ held_out[1]) & set(before.files)) <= 1


def test_train_and_test_folders_of_pictures(tmp_path, sample):
    write_pictures(tmp_path / "Training", sample, {"a": 3, "b": 3})
    write_pictures(tmp_path / "testing", sample, {"a": 1, "b": 1}, start=3)
    dataset = decode(tmp_path)
    assert [file.startswith("testing") for file in dataset.files] == dataset.for_test.tolist()
    write_pictures(tmp_path / "val", sample, {"a": 2, "b": 1}, start=4)
    assert preprocess(decode(tmp_path), preprocess_params(FAST)).counts == [6, 3, 2]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "b/scan 0.png").unlink(), "at least 3 images.* fewer: b"),
        (lambda folder: write(folder / "a/x.png", b"oops"), "a/x.png: it is not a picture"),
    ],
)
def test_a_bad_picture_or_class_is_named(tmp_path, sample, spoil, message):
    write_pictures(tmp_path / "source", sample, {"a": 3, "b": 3})
    spoil(tmp_path / "source")
    with pytest.raises(DigitlabError, match=message):
        decode(tmp_path / "source")
