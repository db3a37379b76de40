import shutil

import pytest

from digitlab.errors import DigitlabError
from digitlab.settings.params import Params
from digitlab.settings.recipes import DEFAULTS, RECIPES, read_params, write_params
from tests.helpers import ROOT


@pytest.fixture
def path(tmp_path):
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    write_params(path, DEFAULTS)
    return path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs: 30", "epoch: 30", "train.epoch is not.*mean epochs"),
        ("epochs: 30", "epochs: 0", "train.epochs: 0 .* needs train.start_from"),
        ("epochs: 30", "epochs: true", "train.epochs must be"),
        ("rate: 0.1", "rate: .nan", "train.learning_rate must be"),
        ('hidden: "19-19"', "hidden: 19-0", "train.hidden must be units per layer"),
        ('hidden: "19-19"', "hidden: [19, 19]", "train.hidden must be .* 256-128"),
        ("threshold: 32", "threshold: 300", "preprocess.threshold must be .* 255, or none"),
        ("validation_per_class: 100", "validation_per_class: 100%", "1% to 99%"),
        ("weight_decay: 0", "weight_decay: 0.1", "train.weight_decay needs train.optimizer"),
        ("analyze:", "analyse:", "analyze is missing.*errors_per_class.*did you mean analyze"),
        ("seed: 0", "seed: [", "not valid YAML"),
    ],
)
def test_a_bad_parameter_is_named_with_its_range(path, old, new, message):
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(DigitlabError, match=message):
        Params.load(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"optimizer": "adamw", "momentum": 0.9}, "train.momentum needs"),
        ({"stop_below": 0.001, "batch_size": 2}, "train.batch_size: 1"),
        ({"stop_below": 0.001, "epochs": 2}, "train.epochs: 3"),
        ({"hidden": "none", "dropout": 0.5}, "train.hidden is none"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(path, changes, message):
    write_params(path, {"train": DEFAULTS["train"] | changes})
    with pytest.raises(DigitlabError, match=message):
        Params.load(path)


def test_values_as_dvc_and_people_write_them(path):
    text = path.read_text().replace("rate: 0.1", "rate: 2e-05").replace('"19-19"', "100")
    path.write_text(text.replace("activation: sigmoid", "activation: ReLU"))
    train = Params.load(path).train
    assert (train.learning_rate, train.hidden, train.activation) == (2e-5, 100, "relu")


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_resets_all_but_the_seed_the_data_and_the_comments(path, name):
    write_params(path, {"data": {"source": "my data"}, "train": {"seed": 7, "stray": 1}})
    write_params(path, RECIPES[name][1])
    params = Params.load(path).model_dump()
    assert params["data"] == {"source": "my data"}
    assert params["train"] == RECIPES[name][1]["train"] | {"seed": 7, "compiled": True}
    assert "# longer side of the network's input" in path.read_text()


def test_going_back_to_the_article_restores_the_file(path):
    before = path.read_bytes()
    for name in "best", "fast", "article":
        write_params(path, RECIPES[name][1])
    assert path.read_bytes() == before


@pytest.mark.parametrize("hidden", ["1024-64-32", "1024-12-10"])
def test_layers_are_never_taken_for_a_date(path, hidden):
    path.write_text(path.read_text().replace('"19-19"', hidden))
    assert Params.load(path).train.hidden == read_params(path)["train"]["hidden"] == hidden


def test_a_key_that_is_left_out_has_the_articles_value(path):
    whole = Params.load(path)
    write_params(path, {"preprocess": {"size": 7}, "train": {}})
    assert Params.load(path) == whole
