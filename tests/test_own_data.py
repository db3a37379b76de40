"""A teacher's folder, along the route that docs/own-data.md teaches."""

from digitlab.experiments.runs import finished_experiments
from tests.helpers import digests, write_pictures

SOURCE = "data/sources/класс 7 b"


def test_from_a_folder_to_a_report_and_a_sweep(project, sample):
    folder = project.root / SOURCE
    write_pictures(folder, sample, {"zero": 36, "one": 30, "=two": 21})
    project.run("dvc", "add", SOURCE)
    project.set("data", source=SOURCE)
    project.run("digitlab", "recipe", "fast")
    files = digests(folder)
    project.repro()
    project.commit()
    assert digests(folder) == files
    assert project.scores["test"]["accuracy"] > 0.85
    assert "zero/scan 3.png" in (project.root / "plots/report.html").read_text("utf-8")
    rows = project.rows("data/predictions.csv")
    assert len(rows) == 87

    [row] = [row for row in rows if row["file"] == "one/scan 0.png"]
    answer = project.run("digitlab", "predict", folder / row["file"]).stdout
    assert f"{row['predicted']}: {float(row['predicted_score']):.3f}" in answer

    write_pictures(folder, sample, {"zero": 1}, start=36)
    project.run("dvc", "exp", "run", "--queue", "-S", "train.seed=1", "validate")
    project.run("dvc", "exp", "run", "--run-all")
    [run] = finished_experiments(project.root)
    assert sum(split["correct_of"][1] for split in run.scores.values()) == 88
    committed = project.run("git", "ls-tree", "-r", run.commit).stdout
    assert not any(name in committed for name in ("scan", "plots/inputs", "worst", "ideal"))

    for change in lambda path: path.write_bytes(path.read_bytes() + b"\0"), lambda p: p.unlink():
        project.repro("download")
        change(folder / "one/scan 1.png")
        assert project.repro("download") == ["download"]


def test_a_folder_anywhere_in_the_project_stays_out_of_experiments(project, sample):
    write_pictures(project.root / "my [own] scans", sample, {"a": 3, "b": 3})
    project.set("data", source="my [own] scans")
    project.run("dvc", "exp", "run", "download")
    [run] = finished_experiments(project.root)
    assert "scans" not in project.run("git", "ls-tree", "-r", run.commit).stdout
