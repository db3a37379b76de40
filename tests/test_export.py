import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnxruntime import InferenceSession

from digitlab.errors import DigitlabError
from digitlab.model.export import to_onnx
from digitlab.model.file import Model, shipped_model
from digitlab.model.scoring import choose_engine
from digitlab.network.layers import KINDS, Kind, Layer
from digitlab.predict import predict
from digitlab.preprocessing.downsampling import downsample
from digitlab.preprocessing.preprocess import preprocess
from digitlab.records.image_format import MNIST_FORMAT
from digitlab.settings.recipes import RECIPES
from digitlab.training.finishing import finished_model
from digitlab.training.starting import starting_weights
from digitlab.training.train import train
from tests.helpers import ROOT, Project, preprocess_params, random_problem, train_params


def require_same_scores(session, model, images):
    inputs = downsample(images, model.network.shape[:2], model.threshold)
    [theirs] = session.run(["scores"], {"images": images})
    for engine in choose_engine(compiled=False), choose_engine(compiled=True):
        assert np.abs(model.network.scores(inputs, engine) - theirs).max() < 1e-5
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
@pytest.mark.slow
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
    *_, network = random_problem((11, 11), 1, 10, convolutions="3c4s2-5c1", activation=activation)
    network.arrays[-1][-1, :2] = -15, 15
    model = Model(network, sample.classes, sample.image_format, None, 0, 0)
    require_same_scores(
        InferenceSession(to_onnx(model).SerializeToString()), model, sample.images[:50]
    )


@given(
    shape=st.tuples(st.integers(1, 13), st.integers(1, 13), st.sampled_from([1, 3])),
    words=st.lists(st.sampled_from(["5c3", "3c4s2", "20c2s3", "p2", "p3"]), min_size=1, max_size=3),
    margin=st.sampled_from([0, 5]),
    batch_norm=st.booleans(),
)
def test_any_image_with_pooling_and_batch_norm(shape, words, margin, batch_norm):
    settings = {"convolutions": "-".join(words), "batch_norm": batch_norm, "dropout": 0.2}
    *_, network = random_problem(shape, 1, **settings, activation="tanh", loss="cross_entropy")
    height, width = shape[0] + margin, shape[1] + 2 * margin
    image_format = MNIST_FORMAT | {"height": height, "width": width, "color": shape[2] == 3}
    model = Model(network, [*"abcd"], image_format, None, 0, 0)
    images = np.random.default_rng(0).integers(0, 256, (9, height, width, shape[2]), np.uint8)
    session = InferenceSession(to_onnx(model).SerializeToString())
    require_same_scores(session, model, images if shape[2] == 3 else images[..., 0])


def test_what_the_graph_cannot_do_is_refused(monkeypatch):
    *_, network = random_problem((28, 28), 1, convolutions="4c3-p2")
    model = Model(network, [*"abcd"], MNIST_FORMAT, None, 0, 0)
    pooling = KINDS["max_pool"]
    doubled = Kind(lambda layer, x, *rest: pooling.forward(layer, 2 * x, *rest), pooling.backward)
    monkeypatch.setitem(KINDS, "max_pool", doubled)
    with pytest.raises(DigitlabError, match="would not give this network's scores"):
        to_onnx(model)

    network.layers.insert(0, Layer("mirror", network.shape))
    with pytest.raises(DigitlabError, match="kind of layer 'mirror' has no ONNX form"):
        to_onnx(model)
