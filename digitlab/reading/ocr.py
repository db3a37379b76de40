"""Running PaddleOCR's two PP-OCR models, which the `rapidocr` package holds."""

import unicodedata
from functools import cache
from importlib.metadata import distribution
from itertools import groupby
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from digitlab.pictures.raster import Grey, resized

DIGITS = "0123456789"
OTHER = "?"  # This stands for any character that is not among the symbols.
BLANK = " "  # This stands for no character.
SYMBOLS = DIGITS + ".,:/+-x÷=()%$€£°" + OTHER + BLANK
LOOK_ALIKES = {"0": "Oo〇", "1": "lI|丨", ".": "·。•", ",": "、", "-": "−–—一", "x": "×X*"}  # noqa: RUF001
# The recogniser overlooks points and commas far more often than it invents them.
PRIOR = np.array([{".": 3, ",": 6}.get(symbol, 1) for symbol in SYMBOLS])
HEIGHT = 48  # The recogniser reads lines that are so many pixels high.
# The recogniser gives its probabilities for every so many pixels of a line, which are a frame.
FRAME_WIDTH = 8
# It was trained on lines that were padded with grey to this width, and reads worse without that.
LEAST_WIDTH = 320


class Token(NamedTuple):
    """One character that the recogniser saw."""

    text: str = OTHER  # one of the symbols
    is_letter: bool = False  # as it was read, before an O became a 0
    after_space: bool = False
    frames: slice = slice(0)
    probability: float = 0
    digits: Grey = np.ones(len(DIGITS), np.float32)  # the probability of each, in its place

    @property
    def place(self) -> int:
        return int(self.frames.start + self.frames.stop) * FRAME_WIDTH // 2


@cache
def _model(name: str) -> Any:
    import onnxruntime  # slow to import

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_count()
    options.enable_cpu_mem_arena = False  # An arena would keep the largest page's memory for good.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{name}_small.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def _run(name: str, grey: Grey) -> Grey:
    colour = np.repeat(grey[None, None] / np.float32(127.5) - 1, 3, axis=1)
    return np.asarray(_model(name).run(None, {"x": colour})[0][0])


def detect(grey: Grey, scale: float) -> Grey:
    """Return each pixel's probability of lying in the middle of a line, at about this scale."""
    height, width = (32 * max(1, round(side * scale / 32)) for side in grey.shape)
    return np.asarray(_run("det", resized(grey, height, width))[0])


@cache
def _characters() -> tuple[list[str], Grey]:
    """Return the recogniser's 18,710 characters, and a matrix that sums them to our symbols."""
    listed = _model("rec").get_modelmeta().custom_metadata_map["character"].splitlines()
    characters = [BLANK, *listed, BLANK]  # The first is CTC's blank, and the last is a space.
    alike = {text: symbol for symbol, texts in LOOK_ALIKES.items() for text in texts}
    # Full-width digits and signs are the usual ones, but a raised 2 is not.
    plain = [unicodedata.normalize("NFKC", c) if c > "\uff00" else c for c in characters]
    numbers = {symbol: number for number, symbol in enumerate(SYMBOLS)}
    columns = [numbers.get(alike.get(text, text), numbers[OTHER]) for text in plain]
    return characters, np.eye(len(SYMBOLS), dtype=np.float32)[columns]


def recognise(line: Grey) -> tuple[Grey, list[Token]]:
    """Return each symbol's probability in each frame of a line, and the likeliest tokens."""
    # The recogniser reads best at a moderate contrast, with the paper at a level of 150.
    darkest, paper = np.quantile(line, [0.003, 0.7])
    soft = 150 + (line - paper) * (90 / max(paper - darkest, np.ptp(line) / 2, 10))
    padded = np.pad(soft, [(0, 0), (0, max(0, LEAST_WIDTH - line.shape[1]))], constant_values=127.5)
    raw = _run("rec", padded.astype(np.float32))[: ceil(line.shape[1] / FRAME_WIDTH)]
    characters, summing = _characters()
    probabilities = raw @ summing
    symbols = [SYMBOLS[number] for number in (probabilities * PRIOR).argmax(axis=1)]
    best = raw[:, 1:-1].argmax(axis=1) + 1
    # Frames in a row that show the same character are one token.
    shown = [(text, best[n] if text == OTHER else 0) for n, text in enumerate(symbols)]

    tokens = []
    start = last = 0
    for (text, character), same in groupby(shown):
        frames = slice(start, start + len(list(same)))
        start = frames.stop
        if text != BLANK:
            if character:
                own = raw[frames, character]
            else:
                own = probabilities[frames, SYMBOLS.index(text)]
            is_letter = characters[best[frames.start]].isalpha()
            after_space = bool(raw[last : frames.start, -1].sum() > 0.5)
            digits = probabilities[frames, : len(DIGITS)].sum(axis=0) + np.float32(1e-12)
            tokens.append(Token(text, is_letter, after_space, frames, float(own.max()), digits))
            last = frames.stop
    return probabilities, tokens


def text_probability(probabilities: Grey, tokens: list[Token], some: list[Token]) -> float:
    """Return the probability that these tokens are there, with no other among them.

    It does not matter which digits they are. This is the forward pass of CTC (connectionist
    temporal classification), which sums over all the ways in which the frames could spell them.
    """
    start = max((t.frames.stop for t in tokens if t.place < some[0].place), default=0)
    stop = min((t.frames.start for t in tokens if t.place > some[-1].place), default=None)
    path = [SYMBOLS.index(text) for token in some for text in (BLANK, token.text)]
    path.append(SYMBOLS.index(BLANK))
    may_skip_blank = np.not_equal(path[2:], path[:-2])
    reached = np.eye(1, len(path))[0]
    for frame in probabilities[start:stop]:
        before = reached.copy()
        reached[1:] += before[:-1]
        reached[2:] += before[:-2] * may_skip_blank
        reached *= frame[path]
    choices = prod(t.digits[int(t.text)] / t.digits.sum() for t in some if t.text in DIGITS)
    return min(1, float(reached[-2:].sum() / choices))
