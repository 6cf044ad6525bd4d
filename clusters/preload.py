"""The workers of a private Ray import this as they start, and so what the job will need, while the driver starts."""

import gc
import os
from collections.abc import Iterable
from importlib import import_module

VARIABLE = "SEATUNE_PRELOAD"


def import_all(names: Iterable[str]) -> None:
    """Without the garbage collector, which takes a fifth of the time of large imports and finds nothing."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        for name in names:
            import_module(name)
    finally:
        if collecting:
            gc.enable()


import_all(os.environ.pop(VARIABLE, "").split())
