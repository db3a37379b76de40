"""Problems that a user can fix, and how they are reported."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


class DigitlabError(Exception):
    """Bad input. The message names the cause and, where there is one, the fix."""


def listed[T](names: Sequence[T], most: int = 8, spell: Callable[[T], str] = str) -> str:
    """Join the first few names with commas, and say how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(spell, names[:most])) + more


@contextmanager
def needing_extra(name: str) -> Iterator[None]:
    """Turn a failed import of an optional library into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires  # slow to import

        packages = []
        for line in requires("digitlab") or []:
            package, _, extra = line.partition(";")
            if name in extra:
                packages.append(f'"{package.strip()}"')
        raise DigitlabError(
            f"this needs {error.name}, from digitlab's extra `{name}`. "
            f"Run: pip install {' '.join(packages)}"
        ) from None


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Print in UTF-8, and end with one message and no traceback unless the code is at fault."""
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # An exit, unlike being killed, ends our workers and clears our drafts.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (DigitlabError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory. Use fewer images, or a smaller network or batch.")
    except KeyboardInterrupt:
        sys.exit(130)
