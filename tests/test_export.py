import json
import re

import numpy as np
import pytest
from onnxruntime import InferenceSession

from digitlab.model.export import to_onnx
from digitlab.model.file import Model, shipped_model
from digitlab.model.network import Network, random_weights, shapes_of
from digitlab.predict import predict
from digitlab.settings.recipes import RECIPES
from digitlab.splits.preprocess import preprocess
from digitlab.splits.shrinking import shrink
from digitlab.training.finishing import finished_model
from digitlab.training.recording import train
from digitlab.training.starting import starting_weights
from tests.helpers import ROOT, Project, preprocess_params, train_params


def require_same_scores(session, model, images):
    ours = model.network.scores(shrink(images, model.network.size, model.threshold))
    [theirs] = session.run(["scores"], {"images": images})
    assert np.abs(ours - theirs).max() < 1e-5
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == model.classes


@pytest.mark.parametrize("path", [shipped_model(), ROOT / "tests/data/model-format-1.npz"])
def test_the_command(path, sample, tmp_path):
    Project(tmp_path).run("digitlab", "export", "model.onnx", "--model", path)
    session = InferenceSession(tmp_path / "model.onnx")
    require_same_scores(session, Model.load(path), sample.images[:300])


def test_the_manuals_caller_gets_predicts_answers_and_confidences(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Project(tmp_path).run("digitlab", "export", "model.onnx")
    np.save("images.npy", sample.images[:200])
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/commands.md").read_text(), re.S)
    names = {}
    exec(script, names)
    expected = [answer.characters[0] for answer in predict(sample.images[:200])]
    assert names["answers"].tolist() == [each.predicted for each in expected]
    assert names["confidences"] == pytest.approx([each.confidence for each in expected], abs=1e-4)


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe(sample, recipe):
    _, sections = RECIPES[recipe]
    splits = preprocess(sample, preprocess_params(sections))
    params = train_params(sections, epochs=1, min_steps=0)
    examples = splits.examples("train"), splits.examples("validation")
    network, _ = train(params, *examples, 10, weights=starting_weights(params, splits))
    model = finished_model(network, splits, params)
    session = InferenceSession(to_onnx(model).SerializeToString())
    require_same_scores(session, model, sample.images[:300])


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "linear"])
def test_odd_shapes_and_the_clipped_sigmoid(sample, activation):
    shapes = shapes_of(11, "3c4s2-5c1", [7, 10])
    weights = random_weights(shapes, True, np.random.default_rng(0))
    weights[-1][-1, :2] = -15, 15
    network = Network(weights, activation, False, 11, "3c4s2-5c1")
    model = Model(network, sample.classes, sample.form, None, 0, 0)
    require_same_scores(
        InferenceSession(to_onnx(model).SerializeToString()), model, sample.images[:50]
    )
