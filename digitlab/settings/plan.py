"""How much training a data set really gets."""

from math import ceil


def plan(images: int, batch_size: int, epochs: int, min_steps: int) -> tuple[int, int]:
    """The batch size and epochs: a batch holds at most all images, and `min_steps` adds epochs."""
    batch_size = min(batch_size, images)
    return batch_size, epochs and max(epochs, ceil(min_steps / ceil(images / batch_size)))
