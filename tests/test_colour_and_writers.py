"""Pictures keep their colour and shape, and whole writers are held out."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageDraw

from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.splits import SPLITS
from digitlab.settings.recipes import FAST
from digitlab.sources.decode import decode
from digitlab.sources.question import Question
from tests.helpers import preprocess_params, write_pictures

# All three are equally bright in grey.
COLOURS = {"blue": (60, 104, 255), "green": (0, 184, 0), "red": (255, 45, 45)}


def write_coloured(folder, count, filled, suffix="png"):
    """Each class has the very same shapes, 192 pixels wide and 96 high."""
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            generator = np.random.default_rng(number)
            picture = Image.new("RGB", (192, 96), "white")
            corners = generator.uniform(0, (192, 96), (5, 2)).ravel().tolist()
            ImageDraw.Draw(picture).polygon(corners, colour if filled else None, colour, 4)
            picture.save(folder / name / f"{name}{number}.{suffix}")


def test_colour_and_shape_reach_the_report_predict_and_onnx(project, tmp_path):
    write_coloured(tmp_path / "shapes", 170, filled=True)
    assert (
        "in colour, 96 pixels high and 192 wide"
        in project.run("digitlab", "add", tmp_path / "shapes").stdout
    )
    project.run("digitlab", "recipe", "fast")
    project.set("preprocess", size=48)
    project.repro()
    assert project.scores["test"]["correct_of"][1] == 102
    assert project.scores["test"]["accuracy"] >= 0.99
    assert np.load(project.root / ".pipeline/splits/inputs.npy").shape[1:] == (24, 48, 3)
    page = (project.root / "plots/report.html").read_text("utf-8")
    sprites = json.loads(page.split('type="application/json">')[1].split("</script>")[0])["sprites"]
    assert sprites["original"]["width"] == 2 * sprites["original"]["height"]

    rows = [row for row in project.rows("data/predictions.csv") if row["split"] == "test"][:6]
    paths = [tmp_path / "shapes" / row["file"] for row in rows]
    answers = json.loads(
        project.run("digitlab", "predict", *paths, "--json", "--picture", "a.png").stdout
    )
    project.run("digitlab", "export", "model.onnx")
    images = np.array([np.asarray(Image.open(path)) for path in paths])
    [scores] = onnxruntime.InferenceSession(project.root / "model.onnx").run(
        None, {"images": images}
    )
    for row, answer, exported in zip(rows, answers, scores, strict=True):
        assert answer["predicted"] == row["predicted"]
        assert max(answer["scores"].values()) == pytest.approx(
            float(row["predicted_score"]), abs=1e-4
        )
        assert exported.max() == pytest.approx(float(row["predicted_score"]), abs=1e-4)

    np.save(tmp_path / "new.npy", images)
    project.run("digitlab", "predict", tmp_path / "new.npy", "--csv", "answers.csv")
    assert [row["Label"] for row in project.rows("answers.csv")] == [r["predicted"] for r in rows]


def test_thin_lines_that_differ_only_in_colour_keep_it(tmp_path):
    write_coloured(tmp_path, 20, filled=False)
    dataset = decode(tmp_path)
    assert dataset.images.shape == (60, 96, 192, 3)
    assert dataset.is_original.all()


def test_digits_in_a_pen_for_each_class_are_asked_about(tmp_path, sample):
    for digit, (name, colour) in enumerate(COLOURS.items()):
        (tmp_path / name).mkdir()
        for number, image in enumerate(sample.images[sample.labels == digit][:20]):
            picture = Image.new("RGB", (28, 28), "white")
            picture.paste(colour, mask=Image.fromarray(image))
            picture.resize((84, 84)).save(tmp_path / name / f"{name}{number}.png")
    with pytest.raises(Question, match=r"(?s)handwriting: true.*handwriting: false"):
        decode(tmp_path)


def test_a_picture_of_another_shape_is_padded(tmp_path):
    write_coloured(tmp_path, 10, filled=True)
    picture = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(picture).ellipse((50, 50, 250, 250), "red")
    picture.save(tmp_path / "red/round.png")
    dataset = decode(tmp_path)
    is_red = dataset.images[dataset.files.index("red/round.png")][..., 1] < 128
    assert is_red.any(axis=0).sum() == is_red.any(axis=1).sum() == 64


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_an_old_snapshot_stays_grey_and_ids_do_not_depend_on_colour(tmp_path, suffix):
    write_coloured(tmp_path / "shapes", 30, filled=True, suffix=suffix)
    for number in range(30):  # No two pictures may be the same in grey.
        for name in set(COLOURS) - {list(COLOURS)[number % 3]}:
            (tmp_path / f"shapes/{name}/{name}{number}.{suffix}").unlink()
    (tmp_path / "shapes/source.yaml").write_text("handwriting: false")
    old = decode(
        tmp_path / shutil.make_archive(tmp_path / "a.snapshot", "zip", tmp_path / "shapes")
    )
    new = decode(tmp_path / "shapes")
    assert (old.images.shape, new.images.shape) == ((30, 28, 28), (30, 96, 192, 3))
    assert np.array_equal(old.ids, new.ids)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_colour_arrays_keep_their_colour_and_their_ids(tmp_path, axes):
    images = np.random.default_rng(0).integers(0, 256, (30, 12, 20, 3), np.uint8)
    np.savez(tmp_path / "data", x=images.transpose(axes), y=np.arange(30) % 2)
    dataset = decode(tmp_path)
    assert np.array_equal(dataset.images, images)
    assert preprocess(dataset, preprocess_params(FAST, size=10)).inputs.shape[1:] == (6, 10, 3)
    (tmp_path / "source.yaml").write_text("color: false")
    assert np.array_equal(decode(tmp_path).ids, dataset.ids)


def write_writers(folder, sample, count):
    for number in range(count):
        write_pictures(folder / f"pupil <{number}>", sample, dict.fromkeys("012", 6), 6 * number)


def writers_by_split(splits):
    return [set(splits.writers[splits.span(split)]) for split in SPLITS]


def test_whole_writers_are_held_out_and_reported(project, sample, tmp_path):
    write_writers(tmp_path / "class", sample, 10)
    assert (
        'label: "{writer}/{label}/*"' in project.run("digitlab", "add", tmp_path / "class").stdout
    )
    project.run("digitlab", "recipe", "fast")
    assert "by 2 writers that it has never seen" in project.run("dvc", "repro").stdout
    rows = project.rows("data/predictions.csv")
    writers = [{row["writer"] for row in rows if row["split"] == split} for split in SPLITS]
    assert [len(each) for each in writers] == [7, 1, 2]
    assert len(set.union(*writers)) == 10
    assert "pupil" not in (project.root / "metrics/scores.json").read_text()

    name = min(writers[2])
    accuracy = np.mean([row["label"] == row["predicted"] for row in rows if row["writer"] == name])
    escaped = name.replace("<", "&lt;").replace(">", "&gt;")
    page = (project.root / "plots/report.html").read_text("utf-8")
    assert f"<td>test</td><td>{escaped}</td><td>18</td><td>{accuracy:.1%}</td>" in page


def test_too_few_writers_are_in_every_split_and_that_is_said(sample, tmp_path):
    write_writers(tmp_path, sample, 4)
    splits = preprocess(decode(tmp_path), preprocess_params(FAST))
    train, _, test = writers_by_split(splits)
    assert test <= train
    assert "only if there are at least 5" in splits.notes[0]


@pytest.mark.parametrize(("column", "line"), [("Writer", ""), ("hand", "writer: hand")])
def test_a_column_names_the_writer(sample, tmp_path, column, line):
    header = ",".join([column, "label", *(f"p{n}" for n in range(784))])
    cells = np.column_stack(
        [np.arange(300) // 30, sample.labels[:300], sample.images[:300].reshape(300, -1)]
    )
    np.savetxt(tmp_path / "digits.csv", cells, "%d", ",", header=header, comments="")
    (tmp_path / "source.yaml").write_text(line)
    writers = writers_by_split(preprocess(decode(tmp_path), preprocess_params(FAST)))
    assert [len(each) for each in writers] == [7, 1, 2]
