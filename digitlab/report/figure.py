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
    "axes.titley": 1.02,  # a fixed place, which spares Matplotlib a search
    "legend.frameon": False,
    "text.parse_math": False,  # a class may be named $5
}


@contextmanager
def chart(path: Path, title: str, x: str, y: str, height: float = 3.8) -> Iterator[Axes]:
    """Lend a pair of axes, and save what was drawn on them as a PNG file."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own settings would change the bytes
        matplotlib.rcParams.update(STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((6.4, height), dpi=110)
        canvas = FigureCanvasAgg(figure)
        axes = figure.add_axes((0.12, 0.6 / height, 0.85, 1 - 1 / height))
        axes.set(title=title, xlabel=x, ylabel=y)
        axes.xaxis.set_label_coords(0.5, 0.06 / height, figure.transFigure)
        axes.xaxis.label.set_verticalalignment("bottom")
        axes.yaxis.set_label_coords(0.035, 0.5, figure.transFigure)
        yield axes
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    Image.fromarray(pixels).convert("RGB").save(path, "PNG", compress_level=3)
