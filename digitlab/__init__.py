"""A small neural network that reads handwritten digits, and explains each of its errors.

`Classifier` is the network as a scikit-learn estimator, and `load_source` reads images for it.
`digitlab.predict` reads photos.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from digitlab.estimator.classifier import Classifier
    from digitlab.estimator.inputs import load_source

__version__ = "0.3.0"
__all__ = ["Classifier", "__version__", "load_source"]

# These are imported when first used, since scikit-learn would slow every stage and command.
_HOMES = {"Classifier": "digitlab.estimator.classifier", "load_source": "digitlab.estimator.inputs"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'digitlab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
