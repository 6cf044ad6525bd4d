"""The errors that seatune raises on purpose. Each message is one line: the cause, then the fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """A mistake in a spec, a file or a request. The command line exits with status 2."""


class SearchFailed(RuntimeError):
    """The search ran and gave no result. The command line exits with status 1."""


def nearest(word: object, known: Iterable[object]) -> str:
    """The hint that ends a message about a misspelt name."""
    names = {str(name).casefold(): str(name) for name in known}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    listed = list(names.values())
    return "choose from " + ", ".join(listed[:20]) + (", ..." if len(listed) > 20 else "")


def import_extra(module: str, extra: str) -> Any:
    """An optional library, or the way to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"this needs {module}; in seatune's folder, run: pip install '.[{extra}]'") from None
