"""A source's layout is found or asked about, written down, and never misread."""

import bz2
import io
import json
import os
import pty
import subprocess
import sys
import zipfile
from dataclasses import dataclass, field

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

from digitlab.errors import DigitlabError
from digitlab.records.splits import SPLITS
from digitlab.settings.recipes import SAMPLE
from digitlab.sources.decode import decode
from digitlab.sources.detection import find_reading
from digitlab.sources.layout import yaml_lines
from digitlab.sources.question import Question
from digitlab.sources.source import open_source
from tests.helpers import ROOT, snapshot_of, write_pictures

CLASS_NAMES = [
    list("0123456789"),
    list("123456789"),
    list("ABCDEFG"),
    ["train", "7", "A", "test tube", "bus", "car", "valid", "x.y"],
    ["bus", "car", "train"],
    ["valid", "invalid", "void"],
    ["ноль", "fünf", "a b", "[c]"],
]
WRITER_NAMES = [
    ["anna", "ben", "cem", "dora"],
    list("ABCD"),
    ["w1", "w2", "w3"],
    ["Val", "Dev", "Jo"],
]
PART_NAMES = [
    {"train": ""},
    {"train": "train/", "test": "test/"},
    {"train": "Training/", "validation": "val/", "test": "Testing/"},
    {"train": "set_train/", "test": "set_test/"},
    {"train": "", "test": "test/"},
]
# `n` counts through the source, and `k` within a class.
PLAIN = ["{label}/{n}", "{label}/{k}", "{label}/img_{k}", "{label}_{n}", "{label}_{k}"]
PLAIN += ["scan_{label}_{k}", "{n}-{label}", "{label}/{label}_{k}"]
WITH_WRITERS = ["{writer}/{label}/{n}", "{writer}/{label}/{k}", "{label}/{writer}/{n}"]
WITH_WRITERS += ["{writer}/{label}_{k}", "{writer}_{label}_{n}", "{label}/{writer}_{n}"]


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


@dataclass
class Written:
    style: str
    truth: dict = field(default_factory=dict)  # each path's label and part


def write_random_layout(folder, sample, seed):
    generator = np.random.default_rng(seed)

    def one_of(choices):
        return choices[generator.integers(len(choices))]

    written = Written(one_of(PLAIN + WITH_WRITERS))
    names, writers, parts = one_of(CLASS_NAMES), one_of(WRITER_NAMES), one_of(PART_NAMES)
    if not written.style.startswith("{label}/"):
        names = [name for name in names if "." not in name]
    classes = generator.permutation(names)[: generator.integers(3, len(names) + 1)].tolist()
    wrapper, size = one_of(["", "", "my test data/"]), int(generator.integers(8, 16))
    for digit, label in enumerate(classes):
        images = iter(generator.permutation(sample.images[sample.labels == digit][:200]))
        for part, place in parts.items():
            for count in range(size if part == "train" else 4):
                fields = {"label": label, "n": len(written.truth), "k": count}
                fields["writer"] = writers[count % len(writers)]
                path = f"{wrapper}{place}{written.style.format(**fields)}.png"
                save(folder / path, next(images))
                written.truth[path] = label, part
    return written


def what_is_read(folder, lines=()):
    (folder / "source.yaml").write_text("\n".join(lines), "utf-8")
    with open_source(folder) as source:
        reading = find_reading(source)
    rows = np.flatnonzero(reading.is_used)
    return {reading.pictures[n].path: (reading.labels[n], SPLITS[reading.parts[n]]) for n in rows}


def outcomes(folder):
    """What the source is read as, or else what each offered answer leads to."""
    try:
        return [what_is_read(folder)]
    except Question as question:
        answers = [yaml_lines(keys) for _, keys in question.answers]
        assert all(line in str(question) for answer in answers for line in answer)
        return [what_is_read(folder, answer) for answer in answers]


@pytest.mark.slow
def test_random_layouts_are_read_rightly_or_asked_about(sample, tmp_path):
    unasked = []
    for seed in range(80):
        written = write_random_layout(tmp_path / str(seed), sample, seed)
        try:
            assert what_is_read(tmp_path / str(seed)) == written.truth, seed
            is_asked = False
        except Question:
            assert written.truth in outcomes(tmp_path / str(seed)), seed
            is_asked = True
        # Writers make a second sensible reading: to tell them apart.
        if written.style in PLAIN:
            unasked.append(not is_asked)
    assert np.mean(unasked) >= 0.95


def write_digits(folder, sample, style, writers, digits, each=2):
    for digit in digits:
        images = iter(sample.images[sample.labels == digit])
        for writer in writers:
            for k in range(each):
                save(folder / f"{style.format(label=digit, writer=writer, k=k)}.png", next(images))


@pytest.mark.parametrize(
    ("style", "writers", "digits", "line"),
    [
        ("{writer}/{label}_{k}", ["anna", "ben"], range(1, 10), 'label: "{writer}/{label}_*"'),
        ("{writer}/{label}_{k}", "ABCD", range(10), 'label: "{writer}/{label}_*"'),
    ],
)
def test_writers_are_not_taken_for_classes(sample, tmp_path, style, writers, digits, line):
    write_digits(tmp_path, sample, style, writers, digits)
    with pytest.raises(
        Question, match=rf"{len(digits)} classes: '\d' \({2 * len(writers)}\)"
    ) as asked:
        decode(tmp_path)
    assert line in str(asked.value)
    (tmp_path / "source.yaml").write_text(line)
    dataset = decode(tmp_path)
    assert dataset.classes == [str(digit) for digit in digits]
    assert sorted(set(dataset.writers)) == list(writers)


def test_the_manuals_first_example_needs_no_question(sample, tmp_path):
    write_digits(tmp_path, sample, "{label}/{writer}", ["anna", "ben", "cem", "dora"], range(10), 1)
    assert decode(tmp_path).classes == list("0123456789")


def test_the_middle_field_of_a_name_is_offered(sample, tmp_path):
    for n, image in enumerate(sample.images[:36]):  # The pictures speak for no field.
        save(tmp_path / f"{['CAP', 'LOW'][n % 2]}_{'ABC'[n % 3]}_{n // 6}.png", image)
    assert set("ABC") in classes_on_offer(tmp_path)


def test_a_folder_named_test_beside_the_classes_is_asked_about(sample, tmp_path):
    write_pictures(tmp_path, sample, {"a": 9, "b": 9, "test": 9})
    assert sorted(map(len, outcomes(tmp_path))) == [18, 27]


def test_class_folders_of_uneven_depth(sample, tmp_path):
    write_pictures(tmp_path, sample, {"cat": 9, "dog/old": 9})
    write_pictures(tmp_path, sample, {"cat": 0, "dog/new": 9}, start=9)
    assert {"cat", "dog"} in classes_on_offer(tmp_path)


def classes_on_offer(folder):
    return [{label for label, _ in each.values()} for each in outcomes(folder)]


def test_a_folder_at_another_depth_is_not_silently_a_class(sample, tmp_path):
    write_pictures(tmp_path / "images", sample, {"a": 9, "b": 9})
    write_pictures(tmp_path, sample, {"test_images": 5}, start=9)
    assert decode(tmp_path).classes == ["a", "b"]
    (tmp_path / "test_images").rename(tmp_path / "consent forms")
    with pytest.raises(Question, match=r'label: "images/\{label\}/\*"'):
        decode(tmp_path)


def test_a_class_of_several_words_is_offered(sample, tmp_path):
    names = ["hot_dog", "hot_pot", "pie"]
    for digit, name in enumerate(names):
        for n, image in enumerate(sample.images[sample.labels == digit][:12]):
            save(tmp_path / f"{name}_{n}.png", image)
    assert set(names) in classes_on_offer(tmp_path)


def test_a_second_table_neither_labels_the_pictures_nor_is_packed(sample, tmp_path):
    folder = tmp_path / "scans"
    for n in range(40):
        save(folder / f"s{n}.png", sample.images[n])
    tables = {"consent": ("agreed", ["no", "yes"] * 20), "names": ("label", list("abcd") * 10)}
    for name, (column, cells) in tables.items():
        rows = [f"s{n}.png,{cell}" for n, cell in enumerate(cells)]
        (folder / f"{name}.csv").write_text("\n".join([f"file,{column}", *rows]))
    assert decode(folder).classes == list("abcd")
    with zipfile.ZipFile(snapshot_of(folder, tmp_path)) as snapshot:
        assert "consent.csv" not in snapshot.namelist()
    (folder / "source.yaml").write_text("writer: pupl")
    with pytest.raises(DigitlabError, match="no column 'pupl'"):
        decode(folder)


def test_small_classes_are_named_whatever_else_is_in_the_name(sample, tmp_path):
    for n, image in enumerate(sample.images[:12]):
        save(tmp_path / f"{10 + n // 2}-image{n:02}.jpg_num.png", image)
    with pytest.raises(DigitlabError, match="these have fewer: 10, 11, 12"):
        decode(tmp_path)


def test_a_snapshot_holds_only_what_was_read(sample, tmp_path):
    folder = tmp_path / "scans"
    write_pictures(folder, sample, {"a": 30, "b": 30})
    rows = [f"{label}/scan {n}.png,{label}" for label in "ab" for n in range(28)]
    (folder / "labels.csv").write_text("\n".join(["file,label", *rows]))
    (folder / "c").mkdir()
    strays = ["passwords.docx", "pupils.csv", "a/2.list", "a/marks.pdf"]
    for name in strays:
        (folder / name).write_text("name,age\nAnna,9\nBen,9\n")
    notes = " ".join(decode(folder).notes)
    assert all(name in notes for name in [*strays, "c/", "a/scan 28.png", "b/scan 29.png"])
    with zipfile.ZipFile(snapshot_of(folder, tmp_path)) as snapshot:
        names = set(snapshot.namelist())
    assert names == {"source.yaml", "labels.csv", *(row.split(",")[0] for row in rows)}


def test_decode_only_obeys_a_snapshot(tmp_path, sample, monkeypatch):
    snapshot = snapshot_of(ROOT / SAMPLE, tmp_path)
    monkeypatch.delattr("digitlab.sources.detection.table_layouts")
    monkeypatch.delattr("digitlab.sources.detection.describe_arrays")
    assert np.array_equal(decode(snapshot).images, sample.images)


@pytest.mark.parametrize("answer", ["2", "x"])
def test_add_asks_in_a_terminal(project, sample, tmp_path, answer):
    write_digits(tmp_path / "pupils", sample, "{writer}/{label}_{k}", ["anna", "ben"], range(5), 4)
    command = "digitlab", "add", tmp_path / "pupils"
    assert 'label: "{writer}/{label}_*"' in project.run(*command, fails=True).stderr

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    done = subprocess.run([sys.executable, "-m", *command], cwd=project.root, timeout=99, **streams)
    assert "Which is right? Type 1 or 2" in os.read(keyboard, 10**5).decode()
    snapshot = project.root / "data/sources/pupils.snapshot.zip"
    assert snapshot.exists() == (done.returncode == 0) == (answer == "2")
    if answer == "2":
        assert decode(snapshot).classes == list("01234")


@pytest.mark.parametrize("name", ["source.yml", "Source.yaml"])
def test_other_spellings_of_source_yaml_are_used(sample, tmp_path, name):
    write_pictures(tmp_path, sample, {"0": 5, "1": 5})
    (tmp_path / name).write_text("classes: [ring, stick]")
    assert decode(tmp_path).classes == ["ring", "stick"]


def test_further_pages_of_a_tiff_are_mentioned(sample, tmp_path):
    write_pictures(tmp_path, sample, {"a": 5, "b": 5})
    first, second = map(Image.fromarray, sample.images[:2])
    first.save(tmp_path / "a/both.tif", save_all=True, append_images=[second])
    assert "only the first is read: a/both.tif" in " ".join(decode(tmp_path).notes)


def test_names_stay_whole_in_a_zip(sample, tmp_path, test_data):
    assert decode(test_data / "sources/utf8-names-no-flag.zip").classes == ["fünf", "zwölf"]
    write_pictures(tmp_path / "scans", sample, {"a\\b": 5, "c": 5})
    assert decode(snapshot_of(tmp_path / "scans", tmp_path)).classes == ["a\\b", "c"]


def test_a_damaged_bz2_is_named(tmp_path):
    (tmp_path / "digits.csv.bz2").write_bytes(bz2.compress(b"1,2,3\n" * 99)[:10] + bytes(99))
    with pytest.raises(DigitlabError, match=r"digits\.csv\.bz2 is a truncated or damaged"):
        decode(tmp_path)


def test_labels_that_are_bytes_and_files_named_after_parts(sample, tmp_path):
    labels = np.array(["fünf".encode(), b"eins"] * 10)
    np.savez(tmp_path / "data", x=sample.images[:20], y=labels)
    assert decode(tmp_path / "data.npz").classes == ["eins", "fünf"]
    (tmp_path / "data.npz").unlink()
    for digit, name in enumerate(["bus", "car", "train"]):
        np.save(tmp_path / f"bitmap_{name}", sample.images[sample.labels == digit][:9])
    assert decode(tmp_path).classes == ["bus", "car", "train"]


def png(image):
    Image.fromarray(image).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def test_hugging_faces_class_names_and_missing_labels(sample, tmp_path):
    rows = np.flatnonzero(sample.labels > 0)[:90]
    positions = sample.labels[rows] - 1
    positions[5] = -1
    images = [{"bytes": png(image), "path": None} for image in sample.images[rows]]
    features = {"label": {"names": list("123456789"), "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.table({"image": images, "label": positions}, metadata=metadata)
    parquet.write_table(table, tmp_path / "train-00000-of-00001.parquet")
    dataset = decode(tmp_path)
    assert [int(dataset.classes[n]) for n in dataset.labels] == [*np.delete(sample.labels[rows], 5)]


def test_parquet_keeps_the_shape_of_its_lists(sample, tmp_path):
    images, labels = sample.images[:99, 6:22].repeat(3, axis=2)[:, :, :64], sample.labels[:99]
    tensors = pyarrow.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(images))
    for column in images.tolist(), tensors:
        table = pyarrow.table({"x": column, "kind": labels, "__index_level_0__": range(5, 104)})
        parquet.write_table(table, tmp_path / "a.parquet")
        dataset = decode(tmp_path)
        assert np.array_equal(dataset.images, images)
        assert np.array_equal(dataset.labels, labels)

    uneven = [[0] * (63 + 2 * (n % 2)) for n in range(98)]
    parquet.write_table(pyarrow.table({"x": uneven, "label": labels[:98]}), tmp_path / "a.parquet")
    with pytest.raises(DigitlabError, match="lists differ in length"):
        decode(tmp_path)


def test_parquet_that_only_names_its_pictures(sample, tmp_path):
    for n in range(99):
        save(tmp_path / f"images/{n:02}.png", sample.images[n])
    records = [{"bytes": None, "path": f"/home/me/images/{n:02}.png"} for n in range(99)]
    table = pyarrow.table({"image": records, "label": sample.labels[:99]})
    parquet.write_table(table, tmp_path / "a.parquet")
    assert np.array_equal(decode(tmp_path).labels, sample.labels[:99])
