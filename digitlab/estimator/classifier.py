"""`digitlab.Classifier`, which calls the same functions as the pipeline's stages."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from digitlab.errors import DigitlabError
from digitlab.estimator.html_report import HtmlReport
from digitlab.estimator.inputs import as_images, find_format, image_shape_of
from digitlab.evaluation.results import Results, image_errors
from digitlab.model.calibration import probabilities
from digitlab.model.file import shipped_model
from digitlab.model.scoring import choose_engine
from digitlab.preprocessing.downsampling import downsample
from digitlab.preprocessing.preprocess import splits_of
from digitlab.preprocessing.splitting import take_turns
from digitlab.records.dataset import Dataset, image_id
from digitlab.records.splits import Splits
from digitlab.settings.params import Preprocess, Train
from digitlab.settings.recipes import RECIPES
from digitlab.storage.drafts import staged
from digitlab.training.finishing import finished_model
from digitlab.training.starting import starting_model, starting_weights
from digitlab.training.train import Point, train

if TYPE_CHECKING:
    from digitlab.model.scoring import Inputs

Examples = tuple[NDArray[np.uint8], NDArray[np.int64]]
LARGE_BLOCK = 31 * 2**20  # bytes
# These keys of params.yaml are arguments too.
KEYS = ["size", "threshold", *(key for key in Train.model_fields if key != "seed")]
ANY_IMAGES: dict[str, Any] = {"allow_nd": True, "dtype": [np.float32, np.float64, np.uint8]}


class Classifier(ClassifierMixin, BaseEstimator):
    """A small neural network for images, as a scikit-learn classifier.

    Parameters
    ----------
    recipe : {"article", "fast", "good", "best", "adapt"}
        The set of values that the other parameters start from.
    seed : int
        The same images and seed give the same weights.
    shape : tuple of int, optional
        The height and width of an image, and any channels. Only flat rows that are not square
        images need it.
    size, threshold, hidden, epochs, ...
        Each is the key of that name in params.yaml. None stands for the recipe's value.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    history_ : DataFrame
        The loss and the accuracy as training went on, by the number of images seen.
    """

    def __init__(
        self,
        recipe: str = "fast",
        seed: int = 0,
        *,
        shape: tuple[int, ...] | None = None,
        **keys: Any,
    ) -> None:
        # scikit-learn needs each argument stored as it is, under its own name.
        self.recipe, self.seed, self.shape = recipe, seed, shape
        for key in KEYS:
            setattr(self, key, keys.pop(key, None))
        if keys:
            raise TypeError(f"Classifier has no argument {min(keys)!r}.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train on all of X, which holds images or flat rows with any range of pixels.

        Validation images add their curves to `history_`, calibrate `predict_proba`, and are needed
        for `keep="best"` and `patience`.
        """
        if hasattr(self, "model_"):  # If this fit fails, the last one's model must not answer.
            delattr(self, "model_")
        with _as_scikit_learn_expects():
            self._preprocess, self._train = self._sections()
            values, labels = validate_data(self, X, y, **ANY_IMAGES)
            check_classification_targets(labels)
            self.classes_, labels = np.unique(labels, return_inverse=True)
            if len(self.classes_) < 2:
                raise ValueError("y has one class, and a classifier needs at least two.")
            self._shape = image_shape_of(values.shape[1:], self.shape)
            self._form = find_format(values.reshape(-1, *self._shape))
            training = as_images(values.reshape(-1, *self._shape), self._form), labels
            self._examples = [training, (training[0][:0], labels[:0])]
            if (X_val is None) != (y_val is None):
                raise ValueError("give both X_val and y_val, or neither.")
            if X_val is not None:
                self._examples[1] = self._labelled(X_val, y_val)

            _, splits = self._splits(test=(training[0][:0], labels[:0]))
            start = starting_model(self._train)
            splits = splits.new_to(start.learnt) if start else splits
            examples = splits.examples("train"), splits.examples("validation")
            weights = starting_weights(self._train, splits)
            # Once glibc has freed a block this large, it keeps smaller ones for reuse. That halves
            # the time of training, without changing the allocator's settings as a stage does.
            np.empty(LARGE_BLOCK, np.uint8)
            network, self._history = train(
                self._train, *examples, len(self.classes_), weights=weights
            )
            self.model_ = finished_model(network, splits, self._train, start)

        history = self._history
        curves = np.hstack([history.losses, history.accuracies])
        index = pd.Index(history.images_seen, name="images")
        self.history_ = pd.DataFrame(curves, index, list(Point._fields[1:]))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label with the highest score, for each image."""
        check_is_fitted(self)
        scores = self._scores(self._images(X))
        return np.asarray(self.classes_[scores.argmax(axis=1)])

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each class's probability, for each image."""
        check_is_fitted(self)
        return probabilities(self._scores(self._images(X)), self.model_.temperature)

    def errors(self, X: ArrayLike, y: ArrayLike) -> pd.DataFrame:
        """Return a row for each image, in the order of X, as in data/predictions.csv."""
        check_is_fitted(self)
        images, labels = self._labelled(X, y)
        scores = self._scores(images)
        columns = {
            "label": self.classes_[labels],
            "predicted": self.classes_[scores.argmax(axis=1)],
            "error": image_errors(scores, labels),
            "label_score": scores[np.arange(len(labels)), labels],
            "predicted_score": scores.max(axis=1),
        }
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def report(self, X: ArrayLike, y: ArrayLike) -> HtmlReport:
        """Return the pipeline's report, with these as the test images. A notebook shows it."""
        # These are slow to import.
        from digitlab.evaluation.suspects import find_suspects
        from digitlab.report.charts import draw_charts
        from digitlab.report.document import write_report

        check_is_fitted(self)
        dataset, splits = self._splits(test=self._labelled(X, y))
        results, history = Results(splits, self._network_scores(splits.inputs)), self._history
        preprocess = self._preprocess.model_dump(include={"size", "threshold"})
        params = {"preprocess": preprocess, "train": self._train.model_dump()}
        with TemporaryDirectory() as name:
            folder, suspects = Path(name), find_suspects(results, history)
            draw_charts(results, history, folder)
            write_report(folder, results, suspects, self.model_.network, dataset, history, params)
            return HtmlReport((folder / "report.html").read_text("utf-8"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `predict`, `export` and `start_from` open. It has no images."""
        check_is_fitted(self)
        with staged(Path(path).parent) as draft:
            self.model_.save(draft / Path(path).name)

    def _sections(self) -> tuple[Preprocess, Train]:
        """Return the recipe's values, with those that were given in their place."""
        arguments = self.get_params()
        if arguments["recipe"] not in RECIPES:
            raise ValueError(f"recipe must be one of {', '.join(RECIPES)}.")
        _, recipe = RECIPES[arguments["recipe"]]
        # A grid of NumPy's numbers is as good as one of Python's.
        given = {key: np.asarray(value).tolist() for key, value in arguments.items()}

        def with_given(values: dict[str, Any]) -> dict[str, Any]:
            return values | {key: given[key] for key in values if given.get(key) is not None}

        values = with_given(Train.defaults() | recipe["train"])
        # Without a project, a model may lie anywhere, and the recipe's own is the shipped one.
        start = values["start_from"]
        if start != "none":
            values["start_from"] = "models/any"
            start = os.fspath(start if given["start_from"] else shipped_model())
        params = Train.check(values).model_copy(update={"start_from": start})
        return Preprocess.check(with_given(recipe["preprocess"])), params

    def _images(self, X: ArrayLike | None) -> NDArray[np.uint8]:
        values = validate_data(self, X, reset=False, **ANY_IMAGES)
        if values[0].size != np.prod(self._shape):
            raise ValueError(
                f"each image must be {self._shape}, and X is {values.shape}. For one image, "
                "keep the first axis, as X[:1] does."
            )
        return as_images(values.reshape(-1, *self._shape), self._form)

    def _labelled(self, X: ArrayLike | None, y: ArrayLike | None) -> Examples:
        images, labels = self._images(X), column_or_1d(y)
        positions = pd.Index(self.classes_).get_indexer(labels)
        if len(labels) != len(images):
            raise ValueError(f"there are {len(images):,} images, and {len(labels):,} labels.")
        if np.any(positions < 0):
            raise ValueError(f"the label {labels[positions.argmin()]} was not among those in fit.")
        return images, positions

    def _splits(self, test: Examples) -> tuple[Dataset, Splits]:
        """Each image stays in the part that it was given for, and none counts as a duplicate."""
        images, labels = map(np.concatenate, zip(*self._examples, test, strict=True))
        counts = [len(each) for each, _ in [*self._examples, test]]
        parts = np.repeat(np.arange(3, dtype=np.int8), counts)
        dataset = Dataset(
            images=images,
            labels=labels,
            indices=np.concatenate([np.arange(count) for count in counts]),
            ids=np.fromiter(map(image_id, images), np.uint64),
            originals=np.arange(len(images)),
            parts=parts,
            files=[],
            classes=[str(label) for label in self.classes_],
            image_format=self._form,
            notes=[],
        )
        rows = [np.flatnonzero(parts == part) for part in range(3)]
        chosen = [take_turns(each, labels[each]) for each in rows]
        return dataset, splits_of(dataset, chosen, self._preprocess)

    def _scores(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        sides, threshold = self.model_.network.shape[:2], self.model_.threshold
        return self._network_scores(downsample(images, sides, threshold))

    def _network_scores(self, inputs: Inputs) -> NDArray[np.float32]:
        return self.model_.network.scores(inputs, choose_engine(compiled=self._train.compiled))


def _spell_out_keys(function: Any) -> None:
    """Put the keys into a signature in place of **keys. scikit-learn and `help` read them there."""
    *named, _ = inspect.signature(function).parameters.values()
    keys = [inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None) for key in KEYS]
    function.__signature__ = inspect.Signature(named + keys)


_spell_out_keys(Classifier.__init__)


@contextmanager
def _as_scikit_learn_expects() -> Iterator[None]:
    """Idle BLAS threads would spin beside ours, and scikit-learn's users expect a ValueError."""
    try:
        with threadpool_limits(1, "blas"):
            yield
    except DigitlabError as error:
        raise ValueError(str(error)) from None
