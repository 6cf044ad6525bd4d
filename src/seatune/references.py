"""Loads what a spec names as `file.py:name` or `package.module:name`."""

import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from seatune.errors import InputError, nearest

IN_MEMORY = "<callable>"
"""Stands, in a run's record, for the file of a function or class that was passed from Python."""
_shipped: list[Path] = []
_borrowing = threading.RLock()


def relocate(root: Path) -> None:
    """From now on this process finds the user's files under `root`, where a copy of them lies."""
    _shipped[:] = [root]


def located(path: Path) -> Path:
    copies = (root / os.path.normpath(path).lstrip("/") for root in _shipped)
    return next(filter(Path.exists, copies), path)


def anchored(reference: Any, folder: Path) -> Any:
    """With a file's path made absolute, so that it means the same from anywhere."""
    if isinstance(reference, str) and reference.rsplit(":", 1)[0].endswith(".py"):
        return str(folder / Path(reference).expanduser())
    return reference


def described(value: Any) -> Any:
    """What a run records of a function or class."""
    return f"{IN_MEMORY}:{getattr(value, '__name__', type(value).__name__)}" if callable(value) else value


def pickled(value: Any) -> bytes:
    from ray import cloudpickle

    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"your function or class cannot be sent to workers ({describe(error)}); put it in a file"
        ) from error


def load_reference(reference: Any, key: str) -> Any:
    """A file may import the modules beside it. `key` names the spec's entry in messages."""
    if not isinstance(reference, str):
        return reference
    where, name = reference.rsplit(":", 1)
    if where == IN_MEMORY:
        raise InputError(f"{key}: {name} was passed from Python, and a run does not store code; put it in a file")
    file = located(Path(where)) if where.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{key}: there is no file {where}")
    try:
        module = _import_file(file) if file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        raise InputError(f"{key}: importing {where} failed: {describe(error)}") from error
    if not callable(found := getattr(module, name, None)):
        own = [label for label, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        raise InputError(f"{key}: {where} has no {name!r}; {nearest(name, own)}")
    return found


@contextmanager
def borrowed(reference: Any, key: str) -> Iterator[Any]:
    """Loads it and then forgets the user's modules, so that a later job in this process reads their files anew."""
    with _borrowing:
        path, modules = sys.path.copy(), set(sys.modules)
        try:
            with redirect_stdout(sys.stderr):
                found = load_reference(reference, key)
            yield found
        finally:
            sys.path[:] = path
            beside = located(Path(str(reference)).parent)
            for name in set(sys.modules) - modules:
                file = Path(vars(sys.modules[name]).get("__file__") or "/")
                if file.parent == beside or beside / name.partition(".")[0] in file.parents:
                    del sys.modules[name]


def _import_file(path: Path) -> Any:
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    sys.path.insert(0, str(path.parent))
    module_spec = importlib.util.spec_from_file_location(name, path)
    assert module_spec and module_spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(module_spec)
    module_spec.loader.exec_module(module)
    return module


def describe(error: BaseException) -> str:
    """One line."""
    text = " ".join(traceback.format_exception_only(error)[-1].split())
    return text if len(text) <= 300 else text[:297] + "..."
