"""The two ways to run `network/`."""

from digitlab.model.network import Engine
from digitlab.network import epoch


def choose_engine(compiled: bool) -> Engine:
    if not compiled:
        return epoch.run
    from digitlab.compiled import engine  # slow to import

    return engine.run
