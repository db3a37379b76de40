"""Backpropagation against the article's listing, calculus, a step by hand, and PyTorch."""

import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from digitlab.model.network import Network, random_weights, shapes_of
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.backprop import Settings, forward
from digitlab.network.distortion import distort, make_fields, random_warps
from digitlab.network.optimizers import OPTIMIZERS
from digitlab.settings.recipes import FAST, RECIPES
from digitlab.sources.decode import decode
from digitlab.splits.preprocess import preprocess
from digitlab.splits.shrinking import shrink
from digitlab.support.errors import DigitlabError
from digitlab.training.engines import choose_engine
from digitlab.training.recording import train
from digitlab.training.trainer import Trainer, learning_rates
from tests.helpers import ROOT, idx_bytes, preprocess_params, train_params

TRACE = np.load(ROOT / "tests/data/article-trace.npz")
TORCH = np.load(ROOT / "tests/data/pytorch-steps.npz")
FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "linear": lambda z: z,
}
both_ways = pytest.mark.parametrize("compiled", [False, True], ids=["plain", "compiled"])


def trained(inputs, labels, weights, convolutions="none", **changes):
    """The weights after training, and the last epoch."""
    dense = weights[convolutions.count("c") : -1]
    hidden = "-".join(str(matrix.shape[1]) for matrix in dense) or "none"
    params = train_params(**{"hidden": hidden, "convolutions": convolutions, "epochs": 1} | changes)
    trainer = Trainer(params, inputs, labels, weights[-1].shape[1], weights)
    *_, epoch = trainer.run()
    return trainer.network.weights, epoch


def from_listing(moment):
    """The listing keeps [to][from] with the bias first, and an unused row for the constant unit."""
    w1, w2, w3 = (TRACE[f"w{number}_{moment}"] for number in (1, 2, 3))
    return [np.roll(matrix, -1, axis=1).T for matrix in (w1[1:], w2[1:], w3)]


def reference_scores(weights, inputs, activation, softmax, convolutions="none"):
    """In float64, with SciPy's correlation in place of our windows."""
    x, shapes = inputs[..., None] / 255, shapes_of(inputs.shape[1], convolutions, [])
    for matrix, (_, units, _, window, stride) in zip(weights, shapes, strict=False):
        padded = np.pad(x, [(0, 0), *[((window - 1) // 2, window // 2)] * 2, (0, 0)])
        kernels = matrix[:-1].T.reshape(units, 1, window, window, -1)
        z = np.concatenate([correlate(padded, k, "valid", "direct") for k in kernels], axis=-1)
        x = ACTIVATIONS[activation](z[:, ::stride, ::stride] + matrix[-1])[0]
    for matrix in weights[len(shapes) :]:
        z = x.reshape(len(x), -1) @ matrix[:-1] + matrix[-1]
        x = ACTIVATIONS[activation](z)[0]
    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True) if softmax else FUNCTIONS["sigmoid"](z)


def problem(side, convolutions, dense, count, density=1.0):
    generator = np.random.default_rng(1)
    inputs = generator.integers(0, 256, (count, side, side), np.uint8)
    inputs *= generator.random(inputs.shape) < density
    weights = random_weights(shapes_of(side, convolutions, dense), True, generator)
    for matrix in weights:
        matrix[-1] = generator.uniform(-0.3, 0.3, matrix.shape[1])
    return inputs, generator.integers(0, dense[-1], count), weights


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
    [weights], epoch = trained(image, np.array([0]), [np.zeros((2, 2))], compiled=compiled)
    assert weights == pytest.approx(np.array([[0.0125, -0.0125]] * 2))
    assert epoch.costs[0] == 0.25


@pytest.mark.parametrize("name", FUNCTIONS)
def test_activations_are_the_textbooks(name):
    z = np.linspace(-9, 9, 50)
    assert ACTIVATIONS[name](z)[0] == pytest.approx(FUNCTIONS[name](z), abs=1e-12)


@both_ways
@pytest.mark.parametrize(
    ("convolutions", "dense", "count", "density"),
    [
        ("none", [215, 48, 4], 1, 1),
        ("none", [215, 48, 4], 250, 0.1),
        ("5c5s2-7c3", [9, 4], 7, 0.5),
        ("3c4s3-20c1-2c2s2", [4], 3, 1),
    ],
)
@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradient_matches_finite_differences(
    activation, loss, convolutions, dense, count, density, compiled
):
    inputs, labels, weights = problem(12, convolutions, dense, count, density)
    targets, softmax = np.eye(4)[labels] * 0.9 + 0.1 / 4, loss == "cross_entropy"

    def objective(weights):
        scores = reference_scores(weights, inputs, activation, softmax, convolutions)
        return (-targets * np.log(scores) if softmax else (scores - targets) ** 2 / 2).sum() / count

    settings = {"activation": activation, "loss": loss, "label_smoothing": 0.1}
    settings |= {"gradient": "exact", "batch_size": count, "learning_rate": 10}
    after, _ = trained(inputs, labels, weights, convolutions, compiled=compiled, **settings)
    generator = np.random.default_rng(2)
    for matrix, moved in zip(weights * 3, after * 3, strict=True):
        direction = generator.normal(size=matrix.shape)
        ahead, behind = (
            objective([w + nudge * direction if w is matrix else w for w in weights])
            for nudge in (1e-7, -1e-7)
        )
        ours = np.sum((matrix - moved) / 10 * direction)
        assert ours == pytest.approx((ahead - behind) / 2e-7, rel=1e-3, abs=1e-5)


@both_ways
@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_scores_match_float64(activation, softmax, compiled):
    inputs, _, weights = problem(20, "none", [200, 16, 1, 17, 33], 700, 0.2)
    scores = Network(weights, activation, softmax, 20).scores(inputs, choose_engine(compiled))
    assert np.allclose(scores, reference_scores(weights, inputs, activation, softmax), atol=2e-6)


convolution = st.tuples(
    st.sampled_from([1, 3, 8, 20, 65, 130]), st.integers(1, 7), st.integers(1, 3)
)


@given(
    side=st.integers(1, 13),
    layers=st.lists(convolution, max_size=2),
    hidden=st.lists(st.sampled_from([1, 7, 24, 64, 97, 200]), max_size=2),
    count=st.sampled_from([1, 3, 5, 17, 70, 140]),
    # ReLU's slope jumps, so rounding could turn a unit on in one run and off in the other.
    activation=st.sampled_from(["sigmoid", "tanh"]),
    loss=st.sampled_from(["squared_error", "cross_entropy"]),
    gradient=st.sampled_from(["article", "exact"]),
    extras=st.sampled_from([{}, {"dropout": 0.6}, {"rotate": 20, "elastic": 0.1, "shift": 0.3}]),
)
def test_compiled_matches_plain(side, layers, hidden, count, extras, **settings):
    convolutions = "-".join("{}c{}s{}".format(*layer) for layer in layers) or "none"
    settings |= extras if layers or hidden else {"activation": "sigmoid"}
    count = min(count, 17) if sum(units for units, _, _ in layers) > 100 else count
    inputs, labels, start = problem(side, convolutions, [*hidden, 3], count, 0.4)
    (plain, first), (compiled, second) = (
        trained(inputs, labels, start, convolutions, batch_size=count, compiled=way, **settings)
        for way in (False, True)
    )
    assert np.allclose(first.scores, second.scores, atol=1e-5)
    for before, one, other in zip(start, plain, compiled, strict=True):
        assert np.abs(one - other).max() <= 1e-7 + 1e-4 * np.abs(one - before).max()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimiser_is_the_same_both_ways(optimizer):
    inputs, labels, start = problem(6, "4c3", [30, 3], 40)
    settings = {"optimizer": optimizer, "batch_size": 10, "learning_rate": 0.01}
    plain, compiled = (
        trained(inputs, labels, start, "4c3", compiled=c, **settings)[0] for c in (False, True)
    )
    assert all(np.allclose(*pair, atol=1e-4) for pair in zip(plain, compiled, strict=True))


@both_ways
def test_sigmoid_is_clipped_as_in_the_listing(compiled):
    network = Network([np.float32([[0, 0, 0, 0], [-1000, -10.1, 10.1, 1000]])], "sigmoid", False, 1)
    [scores] = network.scores(np.zeros((1, 1, 1), np.uint8), choose_engine(compiled))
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
    settings |= {"gradient": "exact", "batch_size": 4, "epochs": 2, "learning_rate": 0.05}
    start = [TORCH["start_0"], TORCH["start_1"]]
    weights, _ = trained(TORCH["inputs"], TORCH["labels"], start, compiled=compiled, **settings)
    for depth, matrix in enumerate(weights):
        assert np.allclose(matrix, TORCH[f"{name}_{depth}"], atol=1e-5)


@both_ways
def test_a_convolutional_update_matches_pytorch(compiled):
    start, end = (
        [TORCH[f"conv_{when}_{depth}"] for depth in range(4)] for when in ("start", "end")
    )
    settings = {"activation": "relu", "loss": "cross_entropy", "gradient": "exact"}
    settings |= {"batch_size": 6, "learning_rate": 0.5, "compiled": compiled}
    inputs, labels = TORCH["conv_inputs"], TORCH["conv_labels"]
    weights, _ = trained(inputs, labels, start, "4c5s2-6c3-3c3s3", **settings)
    for before, ours, theirs in zip(start, weights, end, strict=True):
        assert np.abs(ours - theirs).max() < 1e-6 < 1e-3 < np.abs(before - theirs).max()


def test_dropout_silences_its_share_and_scales_the_rest():
    inputs, _, weights = problem(4, "none", [500, 3], 64)
    layers, x = Network(weights, "sigmoid", False, 4).layers, np.float32(inputs / 255)
    values, slopes = forward(
        layers, x.reshape(64, -1), Settings(dropout=0.3), np.random.default_rng(0)
    )
    whole, kept = reference_scores(weights[:1], inputs, "sigmoid", False), values[1] != 0
    assert kept.mean() == pytest.approx(0.7, abs=0.01)
    assert len(np.unique(kept, axis=0)) == 64
    assert np.allclose(values[1], kept * whole / 0.7, atol=1e-5)
    assert np.allclose(slopes[0], kept * whole * (1 - whole) / 0.7, atol=1e-5)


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
    fed = distort(images.reshape(400, -1), warps, make_fields(28))
    moves = fed @ np.indices((28, 28)).reshape(2, -1).T / fed.sum(axis=1, keepdims=True) - [
        13.5,
        19.5,
    ]
    assert np.abs(moves).max() == pytest.approx(reach, rel=0.2)
    assert np.abs(moves.mean(axis=0)).max() < 0.4
    assert len(np.unique(moves, axis=0)) > 300


def test_a_very_wide_layer_takes_memory_in_proportion():
    inputs, _, weights = problem(2, "none", [1_600_000, 2], 30)
    tracemalloc.start()
    Network(weights, "relu", True, 2).scores(inputs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < sum(matrix.nbytes for matrix in weights)


def test_the_tutorials_step_by_hand(finished):
    [script] = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S
    )
    command = [sys.executable, "-c", script]
    text = subprocess.run(
        command, cwd=finished.root, capture_output=True, text=True, check=True
    ).stdout
    by_backpropagation, by_nudging = map(float, text.split()[-2:])
    assert by_backpropagation == pytest.approx(by_nudging, rel=1e-3)
    assert abs(by_nudging) > 1e-4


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
        *({"stretch": 0.1}, {"shift": 0.1}, {"elastic": 0.1}),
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
    (tmp_path / "images.idx").write_bytes(idx_bytes(shrink(sample.images[rows], side, None)))
    (tmp_path / "labels.idx").write_bytes(idx_bytes(np.uint8(sample.labels[rows])))
    _, sections = RECIPES[recipe]
    splits = preprocess(decode(tmp_path), preprocess_params(sections))
    examples = splits.examples("train"), splits.examples("validation")
    network, _ = train(train_params(sections, min_steps=100), *examples, 2)
    assert network.accuracy(*splits.examples("test"), choose_engine(True)) > 0.8
