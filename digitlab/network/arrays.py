"""Names for the arrays that the network works on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

# A batch has the shape (images, height, width, channels). A grey picture has one channel and a
# colour picture three. A layer's output has one channel for each of its units.
Batch = NDArray[np.float32]

# The height, width and channels of one image of a batch.
Shape = tuple[int, int, int]

# This is a whole array in plain Python, and one of its numbers at a time in compiled code.
Numbers = Any
