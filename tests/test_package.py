"""The package as users install it, and the rules for what imports what."""

import ast
import json
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT, oscillator

FOLDERS = ("searchers", "trainables", "clusters", "dashboards", "platform")
SHARED = ("errors", "references")


def run(*arguments, cwd):
    return subprocess.run(list(map(str, arguments)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of the working tree."""
    folder = tmp_path_factory.mktemp("source") / "seatune"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "runs", "examples")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)
    for step in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "t"],
    ):
        run("git", *step, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_installed_elsewhere_it_runs_a_search(origin, source, tmp_path):
    requirement = source.as_uri().replace("file:", "git+file:")
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
        modules = {
            f"seatune/{path.relative_to(ROOT)}"
            for name in FOLDERS
            for path in (ROOT / name).rglob("*.*")
            if path.suffix != ".pyc"
        }
        assert modules <= set(zipfile.ZipFile(requirement).namelist())

    # The new environment borrows the heavy libraries. A plain path does not bring the editable install along.
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    run(
        python,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        requirement,
        cwd=tmp_path,
    )
    assert run(python, "-c", "import seatune.platform.cli as m; print(m.__file__)", cwd=tmp_path).startswith(
        str(packages)
    )

    oscillator().to_csv(tmp_path / "log.csv")
    (tmp_path / "spec.yaml").write_text("data: {files: log.csv, targets: x}\nmodel: mlssvr\nsearch: {trials: 3}")
    summary = json.loads(run(python.with_name("seatune"), "search", "spec.yaml", "--json", cwd=tmp_path))
    assert summary["trials"]["complete"] == 3


@pytest.mark.parametrize("folder", FOLDERS[:-1])
def test_only_the_platform_imports_other_folders_and_only_adapters_import_ray(folder):
    for path in (ROOT / folder).glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        assert {name.split(".")[1] for name in names if name.startswith("seatune.")} <= {folder, *SHARED}, path
        if folder != "clusters" and not path.name.startswith("tune"):
            assert "ray" not in {name.split(".")[0] for name in names}, path
