"""A model file holds its layers, and those of earlier releases still open."""

import json
from dataclasses import replace

import numpy as np
import pytest

from digitlab.errors import DigitlabError
from digitlab.model.file import Model
from digitlab.network.activations import ACTIVATIONS
from digitlab.records.image_format import MNIST_FORMAT
from tests.helpers import ROOT, random_problem


@pytest.fixture
def saved(tmp_path):
    settings = {"convolutions": "4c3s2-p2", "batch_norm": True, "dropout": 0.2, "hidden": 5}
    inputs, *_, network = random_problem((9, 14, 3), 6, **settings)
    Model(network, [*"abcd"], MNIST_FORMAT, None, 0.5, 10).save(tmp_path / "model.npz")
    return tmp_path / "model.npz", network, inputs


def test_a_model_comes_back_whole(saved):
    path, network, inputs = saved
    loaded = Model.load(path).network
    assert (loaded.shape, loaded.architecture) == (network.shape, network.architecture)
    for ours, theirs in zip(loaded.layers, network.layers, strict=True):
        assert all(map(np.array_equal, ours, theirs, strict=True))
    assert np.array_equal(loaded.scores(inputs), network.scores(inputs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "residual"}, "kind of layer 'residual', which this copy of digitlab lacks"),
        ({"activation": "swish"}, "activation 'swish', which"),
        ({"skip": 2}, "field of Layer 'skip', which"),
        ({"shape": [5, 7, 3]}, "damaged"),
        ({"window": 5}, "damaged"),
        ({"weights": "weights_9"}, "damaged"),
    ],
)
def test_a_layer_that_this_code_cannot_run_is_refused(saved, change, message):
    path, *_ = saved
    arrays = dict(np.load(path))
    about = json.loads(str(arrays["about"]))
    about["layers"][0] |= change
    np.savez(path, **arrays | {"about": json.dumps(about)})
    with pytest.raises(DigitlabError, match=message):
        Model.load(path)


def test_code_that_runs_the_layers_otherwise_refuses_the_model(saved, monkeypatch):
    path, network, _ = saved
    replace(Model.load(path), probe=network.probe()).save(path)
    Model.load(path)
    monkeypatch.setitem(ACTIVATIONS, "sigmoid", ACTIVATIONS["tanh"])
    with pytest.raises(DigitlabError, match="gives other scores here"):
        Model.load(path)


def test_format_2_gives_the_scores_that_release_0_2_gave(sample):
    """Release 0.2 trained this 4c5s2-6c3s2 network, and scored the sample's first ten images."""
    network = Model.load(ROOT / "tests/data/model-format-2.npz").network
    expected = np.load(ROOT / "tests/data/model-format-2-scores.npy")
    assert np.allclose(network.scores(sample.images[:10]), expected, atol=1e-6)
    assert network.architecture == ("4c5s2-6c3s2", False, "12-11", "relu", "cross_entropy")
