"""Problems that a user can fix, and how they are reported."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class DigitlabError(Exception):
    """Bad input. The message names the cause and, where there is one, the fix."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the program with one message, and no traceback, unless the fault is in the code."""
    try:
        yield
    except (DigitlabError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory. Use fewer images, or a smaller network or batch.")
    except KeyboardInterrupt:
        sys.exit(130)
