"""Backpropagation against the article's listing, calculus, a step by hand, and PyTorch."""

import numpy as np
import pytest

from digitlab.datasets.preprocess import preprocess
from digitlab.engine.runner import Runner
from digitlab.errors import DigitlabError
from digitlab.network import Network, random_weights
from digitlab.recipes import FAST
from digitlab.training import Trainer, learning_rates, train
from tests.helpers import ROOT, preprocess_params, train_params

TRACE = np.load(ROOT / "tests/data/article-trace.npz")
TORCH = np.load(ROOT / "tests/data/pytorch-steps.npz")
FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}


def trained(inputs, labels, weights, **changes):
    hidden = "-".join(str(matrix.shape[1]) for matrix in weights[:-1]) or "none"
    params = train_params(**{"hidden": hidden, "epochs": 1} | changes)
    trainer = Trainer(params, inputs, labels, weights[-1].shape[1], weights)
    list(trainer.run())
    return trainer


def from_listing(moment):
    """The listing keeps [to][from] with the bias first, and an unused row for the constant unit."""
    w1, w2, w3 = (TRACE[f"w{number}_{moment}"] for number in (1, 2, 3))
    return [np.roll(matrix, -1, axis=1).T for matrix in (w1[1:], w2[1:], w3)]


def reference_scores(weights, inputs, activation, softmax):
    x = inputs.reshape(len(inputs), -1) / 255
    for matrix in weights:
        z = x @ matrix[:-1] + matrix[-1]
        x = FUNCTIONS[activation](z)
    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True) if softmax else FUNCTIONS["sigmoid"](z)


def problem(sizes, count, density=1.0):
    generator, side = np.random.default_rng(1), int(sizes[0] ** 0.5)
    inputs = generator.integers(0, 256, (count, side, side), np.uint8)
    inputs *= generator.random(inputs.shape) < density
    weights = random_weights(sizes, True, generator)
    for matrix in weights:
        matrix[-1] = generator.uniform(-0.3, 0.3, matrix.shape[1])
    return inputs, generator.integers(0, sizes[-1], count), weights


@pytest.mark.parametrize("gradient", ["article", "exact"])
def test_only_the_articles_order_follows_its_listing(sample, gradient):
    splits = preprocess(sample, preprocess_params())
    inputs, labels = splits.examples("train")
    assert np.array_equal(splits.indices[:1000], TRACE["indices"])
    assert np.array_equal(inputs.reshape(1000, 49) / 255, TRACE["inputs"])

    trainer = trained(inputs, labels, from_listing("start"), gradient=gradient)
    pairs = zip(trainer.network.weights, from_listing("end"), strict=True)
    gaps = [np.abs(ours - theirs).max() for ours, theirs in pairs]
    gaps.append(np.abs(trainer.runner.job.costs - TRACE["costs"]).max())
    assert max(gaps) < 1e-5 if gradient == "article" else max(gaps) > 1e-3


def test_one_step_worked_by_hand():
    # One pixel of 1 and zero weights give two scores of 0.5. Each error is then
    # (0.5 - truth) * 0.25, and each weight moves by 0.1 times that.
    trainer = trained(np.full((1, 1, 1), 255, np.uint8), np.array([0]), [np.zeros((2, 2))])
    assert trainer.network.weights[0] == pytest.approx(np.array([[0.0125, -0.0125]] * 2))
    assert trainer.runner.job.costs[0] == 0.25


# Between them these take every kind of matrix product: single, few, sparse and dense rows.
@pytest.mark.parametrize(("count", "density"), [(1, 1), (7, 0.5), (250, 0.1), (300, 1)])
@pytest.mark.parametrize("loss", ["squared_error", "cross_entropy"])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_gradient_matches_finite_differences(activation, loss, count, density):
    inputs, labels, weights = problem([144, 215, 48, 4], count, density)
    if density < 0.5:  # with most ReLU units off, the errors are sparse too
        weights[1][-1] -= 0.2
    targets, softmax = np.eye(4)[labels] * 0.9 + 0.1 / 4, loss == "cross_entropy"

    def objective(weights):
        scores = reference_scores(weights, inputs, activation, softmax)
        return (-targets * np.log(scores) if softmax else (scores - targets) ** 2 / 2).sum() / count

    settings = {"activation": activation, "loss": loss, "label_smoothing": 0.1}
    settings |= {"gradient": "exact", "batch_size": count, "learning_rate": 10}
    after = trained(inputs, labels, weights, **settings).network.weights
    generator = np.random.default_rng(2)
    for depth, matrix in enumerate(weights * 3):
        direction = generator.normal(size=matrix.shape)
        ahead, behind = (
            objective([w + nudge * direction if w is matrix else w for w in weights])
            for nudge in (1e-7, -1e-7)
        )
        ours = np.sum((matrix - after[depth % 3]) / 10 * direction)
        assert ours == pytest.approx((ahead - behind) / 2e-7, rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_scores_match_numpy(activation, softmax):
    inputs, _, weights = problem([400, 200, 16, 1, 17, 33], 700, 0.2)
    scores = Network(weights, activation, softmax).scores(inputs)
    assert np.allclose(scores, reference_scores(weights, inputs, activation, softmax), atol=2e-6)


def test_sigmoid_is_clipped_as_in_the_listing():
    weights = [np.array([[0, 0, 0, 0], [-1000, -10.1, 10.1, 1000]], np.float32)]
    [scores] = Network(weights, "sigmoid", False).scores(np.zeros((1, 1, 1), np.uint8))
    assert scores == pytest.approx([0.00001, 0.00001, 0.99999, 0.99999])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sgd", {}),
        ("momentum", {"momentum": 0.9}),
        ("adamw", {"optimizer": "adamw", "weight_decay": 0.1}),
    ],
)
def test_optimisers_match_pytorch(name, settings):
    settings |= {"activation": "tanh", "loss": "cross_entropy", "label_smoothing": 0.1}
    settings |= {"gradient": "exact", "batch_size": 4, "epochs": 2, "learning_rate": 0.05}
    start = [TORCH["start_0"], TORCH["start_1"]]
    weights = trained(TORCH["inputs"], TORCH["labels"], start, **settings).network.weights
    for depth, matrix in enumerate(weights):
        assert np.allclose(matrix, TORCH[f"{name}_{depth}"], atol=1e-5)


def test_dropout_silences_its_share_and_scales_the_rest():
    inputs, labels, weights = problem([16, 500, 3], 64)
    trainer = trained(inputs, labels, weights, dropout=0.3, batch_size=64, gradient="exact")
    layer = trainer.runner.job.layers[0]
    whole = reference_scores(weights[:1], inputs, "sigmoid", False)
    kept = layer.outputs[:, :500] != 0
    assert kept.mean() == pytest.approx(0.7, abs=0.01)
    assert len(np.unique(kept, axis=0)) == 64
    assert np.allclose(layer.outputs[:, :500], kept * whole / 0.7, atol=1e-5)
    assert np.allclose(layer.slopes[:, :500], kept * whole * (1 - whole) / 0.7, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "reach"),
    [
        ({"shift": 0.1}, 2.8),
        ({"stretch": 0.2}, 6 / 0.8 - 6),
        ({"rotate": 30}, 3),
        ({"elastic": 0.05}, 2.5),
    ],
)
def test_each_distortion_is_fresh_and_as_large_as_asked(settings, reach):
    images = np.zeros((200, 28, 28), np.uint8)
    images[:, 13:15, 19:21] = 255  # six pixels to the right of the middle
    runner = Runner([np.zeros((785, 2))], images, activation="relu", softmax=True, **settings)
    moves = []
    for step in 0, 1:
        runner.run(0, 200, step)
        fed = runner.job.batch[:, :784]
        centres = fed @ np.indices((28, 28)).reshape(2, -1).T / fed.sum(axis=1, keepdims=True)
        moves.append(centres - [13.5, 19.5])
    assert np.abs(moves).max() == pytest.approx(reach, rel=0.2)
    assert np.abs(np.mean(moves, axis=(0, 1))).max() < 0.4
    assert not np.allclose(*moves)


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
    [{"seed": 1}, {"shuffle": True}, {"init": "scaled"}, {"batch_size": 10}, {"min_steps": 2500}],
)
def test_no_setting_is_ignored(article, change):
    assert not np.array_equal(article(epochs=2, **change).last_costs, article(epochs=2).last_costs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"activation": "relu", "loss": "cross_entropy", "learning_rate": 50}, "diverged.*rate"),
        ({"learning_rate": 1e9}, "diverged"),
        ({"hidden": "100000-100000"}, "train.hidden .* limit"),
    ],
)
def test_hopeless_training_is_refused(article, changes, message):
    with pytest.raises(DigitlabError, match=message):
        article(**changes)


def test_the_fast_recipe_learns_the_sample(sample):
    splits = preprocess(sample, preprocess_params(FAST))
    examples = splits.examples("train"), splits.examples("validation")
    _, history = train(train_params(FAST), *examples, 10)
    assert history.accuracies[-1, 1] > 0.93
