"""The one style of all charts, and how they become files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

BLUE, ORANGE, PALE = "#1f5fa8", "#d9730d", "#b9cfe8"
STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titley": 1.02,  # A fixed place spares Matplotlib a search.
    "legend.frameon": False,
    "text.parse_math": False,  # A class may be named $5.
}


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """Lend a figure of so many inches, and save what was drawn on it as a PNG file."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # A user's own settings would change the bytes.
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        whole = Figure((width, height), dpi=110)
        canvas = FigureCanvasAgg(whole)
        yield whole
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    Image.fromarray(pixels).convert("RGB").save(path, "PNG", compress_level=3)


@contextmanager
def chart(path: Path, height: float = 3.8, below: float = 0) -> Iterator[Axes]:
    """Lend one pair of axes, with so many inches of room below them, and save it as a PNG file."""
    total = height + below
    with figure(path, 6.4, total) as whole:
        axes = whole.add_axes((0.12, (0.6 + below) / total, 0.85, (height - 1) / total))
        axes.xaxis.set_label_coords(0.5, (0.06 + below) / total, whole.transFigure)
        axes.xaxis.label.set_verticalalignment("bottom")
        axes.yaxis.set_label_coords(0.035, (height / 2 + below) / total, whole.transFigure)
        yield axes
