"""Finds the files that must travel to other machines, and packs them."""

import ast
import importlib.util
import io
import os
import site
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import seatune
from seatune.references import IN_MEMORY

PACKAGE = Path(seatune.__file__).parent


def zipped(files: Mapping[str, Path | bytes]) -> bytes:
    """The same files always give the same bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), source if isinstance(source, bytes) else source.read_bytes())
    return content.getvalue()


def seatune_itself() -> dict[str, Path]:
    folders = ((Path(folder), names) for folder, _, names in os.walk(PACKAGE, followlinks=True))
    files = [folder / name for folder, names in folders if folder.name != "__pycache__" for name in names]
    return {str(file.relative_to(PACKAGE.parent)): file for file in files}


def source_of(reference: Any) -> Path | None:
    """The user's own file or package behind `file.py:name`, `module:name`, a function or a class."""
    if isinstance(reference, str):
        where = reference.rpartition(":")[0]
        if where.endswith(".py"):
            return Path(where)
    else:
        where = getattr(reference, "__module__", None) or ""
    top = where.partition(".")[0]
    if top in ("", IN_MEMORY, "seatune"):
        return None
    if top == "__main__":
        found = getattr(sys.modules[top], "__file__", None)
    else:
        try:
            spec = importlib.util.find_spec(top)
        except ValueError:  # a module that was made in memory
            return None
        found = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    installed = sys.prefix, sys.base_prefix, site.getusersitepackages()
    if not found or not Path(found).exists() or any(map(Path(found).is_relative_to, installed)):
        return None
    return Path(found).absolute()


def modules_beside(sources: Iterable[Path]) -> set[Path]:
    """Every module in each source's folder, and the packages there that any of them imports."""
    found = set()
    for source in sources:
        folder, seen = source.parent, {"seatune", source.name}
        files = [*folder.glob("*.py"), *_modules_under(source)]
        for file in files:
            for name in set(_imported(file)) - seen:
                seen.add(name)
                files += _modules_under(folder / name)
        found |= {file for file in files if file.is_file() and os.access(file, os.R_OK)}
    return found


def files_under(folder: Path) -> Iterator[Path]:
    """Without hidden ones, environments and runs."""
    for place, folders, names in os.walk(folder):
        if Path(place) != folder and {"pyvenv.cfg", "run.json"} & set(names):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        yield from (Path(place, name) for name in names if not name.startswith("."))


def _modules_under(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix == ".py"]


def _imported(file: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
