import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from digitlab.compiled.cache import cache_folder
from digitlab.model.file import Model, shipped_model
from digitlab.settings.recipes import SAMPLE
from digitlab.sources.decode import decode
from tests.helpers import ROOT, Project, clone_like

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A test that runs commands in a project of its own, or drives a browser, takes seconds."""
    for item in items:
        if {"project", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keep the tests away from the user's caches and git settings, and off the network."""
    home = tmp_path_factory.mktemp("home")
    (home / "gitconfig").write_text("[user]\nname = Test\nemail = test@invalid\n")
    compiled = cache_folder()
    if compiled.exists():  # A copy of what `make` has compiled spares half a minute.
        shutil.copytree(compiled, home / "cache/compiled" / compiled.name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("DIGITLAB_CACHE", str(home / "cache"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(home / "dvc"))
        patch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


def outside(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"needs {what}: set {variable} (see docs/architecture.md)")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def test_data():
    return outside("DIGITLAB_TEST_DATA", "full MNIST, QMNIST labels and real handwriting")


@pytest.fixture(scope="session")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms") / "all"
    subprocess.run([sys.executable, ROOT / "tests/make_forms.py", folder], check=True)
    (folder / "transposed/source.yaml").write_text("transposed: true")
    return folder


@pytest.fixture(scope="session")
def sample():
    return decode(ROOT / SAMPLE)


@pytest.fixture(scope="session")
def shipped():
    return Model.load(shipped_model())


@pytest.fixture(scope="session")
def finished(environment, tmp_path_factory):
    """A project with its own library, as a clone is, after its first run. Tests only read it."""
    project = clone_like(tmp_path_factory.mktemp("finished") / "project")
    project.run("dvc", "repro")
    project.commit()
    return project


@pytest.fixture
def project(finished, tmp_path):
    """A copy of that project, to change at will."""
    return Project(shutil.copytree(finished.root, tmp_path / "project"))


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    program = next(filter(None, found), None) or pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def test_picture(sample, tmp_path_factory):
    """The first test image, a 7, as a file."""
    path = tmp_path_factory.mktemp("picture") / "seven.png"
    Image.fromarray(sample.images[sample.for_test][0]).save(path)
    return path
