"""Backpropagation against the article's listing, calculus, a step by hand, and PyTorch."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate
from scipy.special import softmax

from digitlab.errors import DigitlabError
from digitlab.model.scoring import choose_engine
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.augmentation import augment, make_basis, random_warps
from digitlab.network.backprop import PIXELS, backward, forward, loss
from digitlab.network.layers import KINDS, Layer, dropout_forward
from digitlab.network.muon import muon
from digitlab.network.optimizers import OPTIMIZERS, Step
from digitlab.network.windows import blocks
from digitlab.preprocessing.downsampling import downsample
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.recipes import FAST, RECIPES
from digitlab.sources.decode import decode
from digitlab.training.train import train
from digitlab.training.trainer import Trainer, learning_rates
from tests.helpers import ROOT, idx_bytes, preprocess_params, random_problem, train_params

TRACE = np.load(ROOT / "tests/data/article-trace.npz")
TORCH = np.load(ROOT / "tests/data/pytorch-steps.npz")
FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
}
both_ways = pytest.mark.parametrize("compiled", [False, True], ids=["plain", "compiled"])


def trained(inputs, labels, weights, params=None, **changes):
    """The network's arrays after training, and the last epoch."""
    params = (
        params.model_copy(update=changes) if params else train_params(**{"epochs": 1} | changes)
    )
    trainer = Trainer(params, inputs, labels, weights[-1].shape[1], weights)
    *_, epoch = trainer.run()
    return trainer.network.arrays, epoch


def from_listing(moment):
    """The listing keeps [to][from] with the bias first, and an unused row for the constant unit."""
    w1, w2, w3 = (TRACE[f"w{number}_{moment}"] for number in (1, 2, 3))
    return [np.roll(matrix, -1, axis=1).T for matrix in (w1[1:], w2[1:], w3)]


def in_float64(layers):
    return [layer._replace(weights=layer.weights.astype(float)) for layer in layers]


@both_ways
@pytest.mark.parametrize("gradient", ["article", "exact"])
def test_only_the_articles_order_follows_its_listing(sample, gradient, compiled):
    splits = preprocess(sample, preprocess_params())
    inputs, labels = splits.examples("train")
    assert np.array_equal(splits.indices[:1000], TRACE["indices"])
    assert np.array_equal(inputs.reshape(1000, 49) / 255, TRACE["inputs"])

    settings = {"gradient": gradient, "compiled": compiled}
    weights, epoch = trained(inputs, labels, from_listing("start"), **settings)
    pairs = zip([*weights, epoch.costs], [*from_listing("end"), TRACE["costs"]], strict=True)
    gap = max(np.abs(ours - theirs).max() for ours, theirs in pairs)
    assert gap < 1e-5 if gradient == "article" else gap > 1e-3


@both_ways
def test_one_step_worked_by_hand(compiled):
    # One pixel of 1 and zero weights give two scores of 0.5. Each error is then
    # (0.5 - truth) * 0.25, and each weight moves by 0.1 times that.
    image = np.full((1, 1, 1), 255, np.uint8)
    [weights], epoch = trained(
        image, np.array([0]), [np.zeros((2, 2))], hidden="none", compiled=compiled
    )
    assert weights == pytest.approx(np.array([[0.0125, -0.0125]] * 2))
    assert epoch.costs[0] == 0.25


@pytest.mark.parametrize("name", FUNCTIONS)
def test_activations_are_the_textbooks(name):
    z = np.linspace(-9, 9, 50)
    assert ACTIVATIONS[name](z)[0] == pytest.approx(FUNCTIONS[name](z), abs=1e-12)


# Between them, these networks must hold every kind of layer. So name a new kind in one of them.
EVERY_KIND = [
    {"convolutions": "5c5s2-7c3", "hidden": 9},
    {"convolutions": "3c4s3-20c1-2c2s2", "hidden": "none"},
    {"convolutions": "4c3-p2-4c3-p3", "batch_norm": True, "hidden": 6, "dropout": 0.3},
]


def test_every_kind_of_layer_is_checked():
    networks = [random_problem((9, 7, 2), 1, **settings)[-1] for settings in EVERY_KIND]
    assert {layer.kind for network in networks for layer in network.layers} == set(KINDS)


@pytest.mark.parametrize("settings", EVERY_KIND, ids=lambda each: each["convolutions"])
@pytest.mark.parametrize("name", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backward_matches_finite_differences(activation, name, settings):
    inputs, labels, _, network = random_problem(
        (9, 7, 2), 5, **settings, activation=activation, loss=name
    )
    layers, x, targets = in_float64(network.layers), inputs / 255, np.eye(4)[labels] * 0.9 + 0.025

    def up():
        outputs, saved = forward(layers, x, training=True, generator=np.random.default_rng(0))
        return *loss(outputs, targets, network.softmax), saved

    _, delta, saved = up()
    gradients, pixel_gradient = backward(layers, saved, delta, PIXELS)
    generator, arrays = np.random.default_rng(2), [x, *(layer.weights for layer in layers)]
    for array, gradient in zip(arrays, [pixel_gradient, *gradients], strict=True):
        direction, before, losses = generator.normal(size=array.shape), array.copy(), []
        for nudge in 1e-7, -1e-7:
            array[:] = before + nudge * direction
            losses.append(up()[0])
        array[:] = before
        measured = (losses[0] - losses[1]) / 2e-7
        assert np.sum(gradient * direction) == pytest.approx(measured, rel=1e-4, abs=1e-7)


def test_a_gradient_of_the_wrong_shape_is_named(article, monkeypatch):
    def careless(*arguments):
        delta, gradient = dense.backward(*arguments)
        return delta, gradient[-1:]

    dense = KINDS["dense"]
    monkeypatch.setitem(KINDS, "dense", dense._replace(backward=careless))
    with pytest.raises(DigitlabError, match=r"layer 0, .*'dense', gives a gradient of \(1, 19\)"):
        article(compiled=False)


def test_a_convolution_is_scipys_correlation():
    inputs, *_, network = random_problem((9, 7, 2), 3, convolutions="5c4s2")
    layer, x = network.layers[0], inputs / 255
    padded = np.pad(x, [(0, 0), (1, 2), (1, 2), (0, 0)])
    kernels = layer.weights[:-1].T.reshape(5, 1, 4, 4, 2)
    sums = np.concatenate([correlate(padded, k, "valid", "direct") for k in kernels], axis=-1)
    expected = sums[:, ::2, ::2] + layer.weights[-1]
    assert np.allclose(
        KINDS["convolution"].forward(layer, x, training=False, generator=None)[0], expected
    )


@both_ways
@pytest.mark.parametrize("name", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_scores_match_float64(activation, name, compiled):
    settings = {"hidden": "200-16-1-17", "activation": activation, "loss": name}
    inputs, *_, network = random_problem((20, 20), 700, 33, 0.2, **settings)
    x = inputs.reshape(700, -1) / 255
    for matrix in network.arrays:
        z = x @ matrix[:-1] + matrix[-1]
        x = ACTIVATIONS[activation](z)[0]
    expected = softmax(z, axis=1) if network.softmax else FUNCTIONS["sigmoid"](z)
    assert np.allclose(
        network.scores(inputs, choose_engine(compiled=compiled)), expected, atol=2e-6
    )


def require_the_same_step(inputs, labels, params, network):
    (plain, first), (compiled, second) = (
        trained(inputs, labels, network.arrays, params, compiled=way) for way in (False, True)
    )
    assert np.allclose(first.scores, second.scores, atol=1e-5)
    for before, one, other in zip(network.arrays, plain, compiled, strict=True):
        assert np.abs(one - other).max() <= 2e-7 + 1e-4 * np.abs(one - before).max()


@pytest.mark.parametrize("settings", [*EVERY_KIND, {"hidden": "215-48"}], ids=str)
@pytest.mark.parametrize("count", [3, 250])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_kind_takes_the_same_step_both_ways(activation, count, settings):
    require_the_same_step(*random_problem((9, 7, 2), count, **settings, activation=activation))


convolution = st.builds(
    "{}c{}s{}".format, st.sampled_from([1, 3, 8, 20, 65, 130]), st.integers(1, 7), st.integers(1, 3)
)


@given(
    shape=st.tuples(st.integers(1, 13), st.integers(1, 13), st.sampled_from([1, 3])),
    words=st.lists(convolution | st.sampled_from(["p2", "p3"]), max_size=3),
    hidden=st.lists(st.sampled_from(["1", "7", "24", "64", "97", "200"]), max_size=2),
    count=st.sampled_from([1, 3, 5, 17, 70, 140]),
    # ReLU's derivative jumps, so rounding could turn a unit on in one run and off in the other.
    activation=st.sampled_from(["sigmoid", "tanh"]),
    loss=st.sampled_from(["squared_error", "cross_entropy"]),
    gradient=st.sampled_from(["article", "exact"]),
    extras=st.sampled_from([{}, {"dropout": 0.6}, {"rotate": 20, "elastic": 0.1, "shift": 0.3}]),
)
def test_compiled_matches_plain(shape, words, hidden, count, extras, **settings):
    settings |= {"convolutions": "-".join(words) or "none", "hidden": "-".join(hidden) or "none"}
    settings |= extras if words or hidden else {"activation": "sigmoid"}
    count = min(count, 17) if re.search("65|130", settings["convolutions"]) else count
    require_the_same_step(*random_problem(shape, count, 3, 0.4, **settings))


@given(
    shape=st.tuples(st.integers(4, 30), st.integers(4, 30), st.sampled_from([1, 3])),
    channels=st.sampled_from([1, 5, 16, 37]),
    count=st.sampled_from([2, 17, 70]),
)
@pytest.mark.slow
def test_compiled_batch_norm_matches_plain(shape, channels, count):
    settings = {"convolutions": f"{channels}c3-6c3s2", "batch_norm": True, "activation": "tanh"}
    require_the_same_step(*random_problem(shape, count, **settings))


@pytest.mark.parametrize("hidden", ["30", "150-70-17"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimiser_is_the_same_both_ways(optimizer, hidden):
    settings = {"optimizer": optimizer, "batch_size": 10, "learning_rate": 0.01, "hidden": hidden}
    inputs, labels, params, network = random_problem((6, 6), 40, convolutions="4c3", **settings)
    plain, compiled = (
        trained(inputs, labels, network.arrays, params, compiled=way)[0] for way in (False, True)
    )
    assert all(np.allclose(*pair, atol=1e-4) for pair in zip(plain, compiled, strict=True))


@both_ways
def test_sigmoid_is_clipped_as_in_the_listing(compiled):
    *_, network = random_problem((1, 1), 1, hidden="none")
    network.fill([np.float32([[0, 0, 0, 0], [-1000, -10.1, 10.1, 1000]])])
    [scores] = network.scores(np.zeros((1, 1, 1), np.uint8), choose_engine(compiled=compiled))
    assert scores == pytest.approx([0.00001, 0.00001, 0.99999, 0.99999])


@both_ways
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("sgd", {}),
        ("momentum", {"momentum": 0.9}),
        ("adamw", {"optimizer": "adamw", "weight_decay": 0.1}),
    ],
)
def test_optimisers_match_pytorch(name, changes, compiled):
    settings = changes | {"activation": "tanh", "loss": "cross_entropy", "label_smoothing": 0.1}
    settings |= {
        "gradient": "exact",
        "batch_size": 4,
        "epochs": 2,
        "learning_rate": 0.05,
        "hidden": 5,
    }
    start = [TORCH["start_0"], TORCH["start_1"]]
    weights, _ = trained(TORCH["inputs"], TORCH["labels"], start, compiled=compiled, **settings)
    for depth, matrix in enumerate(weights):
        assert np.allclose(matrix, TORCH[f"{name}_{depth}"], atol=1e-5)


@both_ways
@pytest.mark.parametrize(
    ("name", "arrays", "settings"),
    [
        ("conv", 4, {"convolutions": "4c5s2-6c3-3c3s3"}),
        ("norm", 7, {"convolutions": "5c3-p2-4c2-p3", "batch_norm": True}),
    ],
)
def test_a_convolutional_update_matches_pytorch(name, arrays, settings, compiled):
    start, end = ([TORCH[f"{name}_{when}_{n}"] for n in range(arrays)] for when in ("start", "end"))
    settings = settings | {"activation": "relu", "loss": "cross_entropy", "gradient": "exact"}
    settings |= {"hidden": "none", "batch_size": 6, "learning_rate": 0.5, "compiled": compiled}
    weights, _ = trained(TORCH[f"{name}_inputs"], TORCH[f"{name}_labels"], start, **settings)
    for before, ours, theirs in zip(start, weights, end, strict=True):
        assert np.abs(ours - theirs).max() < 1e-6 < 1e-3 < np.abs(before - theirs).max()


def test_muon_matches_pytorch():
    start, end = TORCH["muon_start"], TORCH["muon_end"]
    weights, mean = start.copy(), np.zeros_like(start)
    for gradient in TORCH["muon_gradients"]:
        muon(weights, gradient, mean, Step("muon", 1, 0.1, 0, 0.1))
    # PyTorch orthogonalises in bfloat16, which has only two or three digits.
    assert np.linalg.norm(weights - end) < 0.02 * np.linalg.norm(start - end)


def test_dropout_drops_its_fraction_and_scales_the_rest():
    layer, generator = Layer("dropout", (1, 1, 500), dropout=0.3), np.random.default_rng(0)
    x = generator.random((64, 1, 1, 500), np.float32) + 1
    output, _ = dropout_forward(layer, x, training=True, generator=generator)
    kept = output != 0
    assert kept.mean() == pytest.approx(0.7, abs=0.01)
    assert len(np.unique(kept, axis=0)) == 64
    assert np.allclose(output, kept * x / 0.7)
    assert np.array_equal(dropout_forward(layer, x, training=False, generator=generator)[0], x)


def test_augmentation_keeps_an_oblong_colour_image_in_place_and_in_shape():
    images = np.random.default_rng(0).random((2, 5, 9, 3), np.float32)
    warps = random_warps(2, 0, 0, 0, 0, np.random.default_rng(0))
    assert np.allclose(augment(images, warps, make_basis(5, 9)), images)
    warps[:, :, 2] = 1 / 9, 2 / 5  # a shift is a fraction of the width, or of the height
    shifted = augment(images, warps, make_basis(5, 9))
    assert np.allclose(shifted[:, :-2, :-1], images[:, 2:, 1:], atol=1e-5)


@pytest.mark.parametrize(
    ("limits", "reach"),
    [
        ((30, 0, 0, 0), 3),
        ((0, 0.2, 0, 0), 6 / 0.8 - 6),
        ((0, 0, 0.1, 0), 2.8),
        ((0, 0, 0, 0.05), 2.5),
    ],
)
def test_each_distortion_is_fresh_and_as_large_as_asked(limits, reach):
    images = np.zeros((400, 28, 28), np.float32)
    images[:, 13:15, 19:21] = 1  # six pixels to the right of the middle
    warps = random_warps(400, *limits, np.random.default_rng(0))
    fed = augment(images[..., None], warps, make_basis(28, 28)).reshape(400, -1)
    moves = fed @ np.indices((28, 28)).reshape(2, -1).T / fed.sum(axis=1, keepdims=True) - [
        13.5,
        19.5,
    ]
    assert np.abs(moves).max() == pytest.approx(reach, rel=0.2)
    assert np.abs(moves.mean(axis=0)).max() < 0.4
    assert len(np.unique(moves, axis=0)) > 300


def test_a_very_wide_layer_takes_memory_in_proportion():
    inputs, *_, network = random_problem((2, 2), 30, 2, hidden=1_600_000, activation="relu")
    tracemalloc.start()
    network.scores(inputs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < sum(matrix.nbytes for matrix in network.arrays)


def test_the_rate_warms_up_and_then_falls():
    params = train_params(learning_rate=1, warmup=0.4, schedule="linear")
    rates = [1 / 5, 2 / 5, 3 / 5, 4 / 5, 1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]
    assert learning_rates(params, 10) == pytest.approx(rates)
    assert learning_rates(train_params(), 3) == pytest.approx([0.1] * 3)


@pytest.fixture(scope="module")
def article(sample):
    splits = preprocess(sample, preprocess_params())
    return lambda **changes: train(
        train_params(**changes), splits.examples("train"), splits.examples("validation"), 10
    )[1]


@pytest.mark.slow
def test_the_listings_early_stop(article):
    costs = article().step_costs
    stop = 16_000 + np.argmax(costs[16_000:] < 0.001)
    assert 16_000 <= stop < 29_999
    history = article(stop_below=0.001)
    assert np.array_equal(history.step_costs, costs[: stop + 1])
    assert history.last_labels[-1] == stop % 10


@pytest.mark.parametrize(
    "change",
    [
        *({"seed": 1}, {"shuffle": True}, {"init": "scaled"}, {"batch_size": 10}),
        *({"min_steps": 2500}, {"convolutions": "2c3"}, {"hidden": 5}, {"activation": "tanh"}),
        *({"loss": "cross_entropy"}, {"label_smoothing": 0.1}, {"dropout": 0.1}),
        *({"gradient": "exact"}, {"optimizer": "adamw"}, {"learning_rate": 0.2}),
        *({"momentum": 0.5}, {"schedule": "linear"}, {"warmup": 0.5}, {"rotate": 5}),
        *({"stretch": 0.1}, {"shift": 0.1}, {"elastic": 0.1}, {"optimizer": "muon"}),
    ],
    ids=str,
)
def test_no_setting_is_ignored(article, change):
    assert not np.array_equal(article(epochs=2, **change).last_costs, article(epochs=2).last_costs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"activation": "relu", "loss": "cross_entropy", "learning_rate": 50}, "diverged.*rate"),
        ({"learning_rate": 1e9}, "diverged"),
        ({"activation": "gelu"}, "one of sigmoid, tanh, relu, linear, not 'gelu'"),
        ({"convolutions": "8c3-q2"}, "train.convolutions holds q2, which is no layer"),
        ({"hidden": "100000-100000"}, "train.hidden .* limit"),
        ({"hidden": 1_000_000, "batch_size": 1000}, "train.batch_size .* limit"),
    ],
)
def test_hopeless_training_is_refused(article, changes, message):
    with pytest.raises(DigitlabError, match=message):
        article(**changes)


def test_the_fast_recipe_learns_the_sample(sample):
    splits = preprocess(sample, preprocess_params(FAST))
    examples = splits.examples("train"), splits.examples("validation")
    _, history = train(train_params(FAST), *examples, 10)
    assert history.accuracies[-1, 1] > 0.96


@pytest.mark.parametrize("side", [8, 256])
@pytest.mark.parametrize("recipe", ["fast", "good", "best"])
def test_each_recipe_learns_thirty_images_of_any_size(sample, tmp_path, recipe, side):
    rows = np.flatnonzero(sample.labels < 2)[:30]
    (tmp_path / "images.idx").write_bytes(idx_bytes(downsample(sample.images[rows], side, None)))
    (tmp_path / "labels.idx").write_bytes(idx_bytes(np.uint8(sample.labels[rows])))
    _, sections = RECIPES[recipe]
    splits = preprocess(decode(tmp_path), preprocess_params(sections))
    examples = splits.examples("train"), splits.examples("validation")
    network, _ = train(train_params(sections, min_steps=100), *examples, 2)
    assert network.accuracy(*splits.examples("test"), choose_engine(compiled=True)) > 0.8


def test_a_layer_that_gives_infinity_is_named(monkeypatch):
    def average(layer, x, training, generator):
        return blocks(x, layer.window, -np.inf).mean(axis=3), x

    monkeypatch.setitem(KINDS, "max_pool", KINDS["max_pool"]._replace(forward=average))
    inputs, labels, params, _ = random_problem((7, 7), 2, convolutions="p2", compiled=False)
    with pytest.raises(DigitlabError, match=r"'max_pool', gives an infinite number"):
        Trainer(params, inputs, labels, 4)
