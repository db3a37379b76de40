"""The manual's commands and examples do what it says."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from benchmarks import tables
from benchmarks.accuracy import rungs
from digitlab.settings.recipes import DEFAULTS
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / f"docs/{name}.md").read_text("utf-8")


def section(name, heading):
    return page(name).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def with_local_mnist(command, test_data):
    return command.replace("data/sources/mnist.yaml", str(test_data.resolve() / "mnist"))


def test_every_parameter_is_described():
    keys = [f"{name}.{key}" for name, values in DEFAULTS.items() for key in values]
    assert [key for key in keys if f"`{key}`" not in page("parameters")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


def test_each_benchmarks_table_stands_once_and_is_filled():
    code = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    manual = "".join(path.read_text("utf-8") for path in PAGES)
    written = re.findall(r'write_table\(\s*"([\w-]+)"', code)
    assert sorted(re.findall(r"<!-- table: ([\w-]+) -->\n\|", manual)) == sorted(written)


def test_a_benchmark_replaces_only_its_own_table(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "DOCS", tmp_path)
    text = "Before\n\n<!-- table: t -->\n| A | B |\n|---|---|\n| x | 1 |\n| y | 2 |\n\n| Other |\n"
    (tmp_path / "page.md").write_text(text)
    tables.write_table("t", ["A", "B"], [["x", 3]], keep_other_rows=True)
    assert (tmp_path / "page.md").read_text() == text.replace("1", "3")
    tables.write_table("t", ["A", "B"], [["x", 1]])
    assert (tmp_path / "page.md").read_text() == text.replace("| y | 2 |\n", "")


def test_the_tutorials_step_by_hand(finished):
    text = section("tutorial", "3. Take one step by hand")
    [script], [expected] = blocks(text, "python"), blocks(text, "text")
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, cwd=finished.root, text=True) == expected


def test_the_tutorials_experiments_give_its_figures(project, test_data):
    figures = {
        "4. Train for too long": ["94.80%", "72.60%", "74.70%"],
        "5. Compare honestly": ["0.732", "0.814", "151", "69", "3.3e-08"],
        "6. Add convolutions": ["97.40%", "99.20%"],
        "7. Read a photo": ["2027"],
    }
    (project.root / "docs").mkdir()
    shutil.copy(ROOT / "docs/photo.jpg", project.root / "docs")
    for heading, expected in figures.items():
        text = section("tutorial", heading)
        lines = with_local_mnist("".join(blocks(text, "sh")), test_data).splitlines()
        output = "".join(project.run(*shlex.split(line)).stdout for line in lines)
        assert [figure for figure in expected if figure not in text or figure not in output] == []


def test_the_ladder_gives_its_figures(project, test_data):
    row = r"`(dvc exp run.*)` \| ([\d.]+)% \| ([\d.]+)% \|"
    *ladder, last = re.findall(row, section("recipes", "The ladder"))
    assert [rung[0] for rung in (*ladder, last)] == [command for _, command, _ in rungs()]
    for command, validation, test in ladder:
        project.run(*shlex.split(with_local_mnist(command, test_data)))
        accuracies = [100 * project.scores[split]["accuracy"] for split in ("validation", "test")]
        assert accuracies == pytest.approx([float(validation), float(test)], abs=0.01)

    # The last rung takes minutes, so it gets only a few of its epochs here.
    project.run(*shlex.split(last[0].replace("epochs=140", "epochs=5")))
    assert project.scores["validation"]["accuracy"] > float(ladder[-1][1]) / 100


def test_the_examples_of_a_parameter_a_chart_and_a_data_format(project, sample, tmp_path):
    def insert(name, code, above):
        project.edit(name, above, code + above)

    def code(heading):
        return blocks(section("extending", heading), r"\w+")

    definition, line, field, use = code("A parameter")
    insert("digitlab/settings/params.py", definition, "    rotate: float")
    insert("params.yaml", line, "  rotate: ")
    insert("digitlab/network/backprop.py", field, "\n\ndef forward(")
    insert("digitlab/network/backprop.py", use, "    outputs, saved = forward(")

    function, entry, output = code("A chart")
    project.edit("digitlab/report/charts.py", "CHARTS = {\n", function + entry)
    insert("dvc.yaml", output, "      - plots/loss.png")

    reader, call = code("A data format")
    insert("digitlab/sources/formats.py", "import json\nimport numpy as np\n" + reader, "def read_")
    insert("digitlab/sources/formats.py", call, "    for pattern, (")

    before = project.scores["train"]["cost"]
    done = project.run("dvc", "exp", "run", "-S", "train.input_noise=0.1")
    assert "plain Python" not in done.stderr
    assert project.scores["train"]["cost"] != before
    assert "Most images have a small" in (project.root / "plots/report.html").read_text("utf-8")

    content = {"images": sample.images[:200].tolist(), "labels": sample.labels[:200].tolist()}
    (tmp_path / "mine.json").write_text(json.dumps(content))
    assert (
        "200 images in 10 classes" in project.run("digitlab", "add", tmp_path / "mine.json").stdout
    )
