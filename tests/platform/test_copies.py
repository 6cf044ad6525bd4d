"""Mirrors and fetches, on plain folders."""

import json
import random
import shutil
import threading

import pyarrow.fs
import pytest

import seatune
from seatune.clusters.parcels import modules_beside, source_of
from seatune.platform.copies import Copy
from seatune.platform.shipment import write_shipment
from tests.helpers import events, oscillator, wait_until


def spec(trials):
    def objective(params, trial):
        (trial.checkpoint_dir / "n").write_text(str(trial.number))
        return -trial.number  # each is the best so far

    search = {"trials": trials, "workers": 1, "algorithm": "pso"}
    return {"objective": objective, "space": {"x": {"float": [0, 1]}}, "search": search}


def test_a_copy_that_is_cut_off_at_any_moment_has_its_best_trials_files(cluster, tmp_path, monkeypatch):
    run, rng, write = tmp_path / "run", random.Random(0), Copy._write

    def unreliable(*arguments):
        if rng.random() < 0.1:
            raise OSError("cut off")
        write(*arguments)

    monkeypatch.setattr(Copy, "_write", unreliable)
    search = threading.Thread(target=seatune.search, args=(spec(300), run), kwargs={"progress": False})
    search.start()
    wait_until(lambda: events(run, "result"))
    copy, checked = Copy(pyarrow.fs.LocalFileSystem(), str(tmp_path / "copy"), "copy"), 0
    while search.is_alive() or not checked:
        try:
            copy.update(run, "tensorboard/*/*")
        except OSError as error:
            assert str(error) == "cut off"
        if (tmp_path / "copy" / "run.json").exists():
            best = seatune.load(tmp_path / "copy").best
            assert (best.checkpoint_dir / "n").read_text() == str(best.trial)
            checked += 1


@pytest.mark.slow
def test_a_run_keeps_to_its_mirror_and_never_overwrites_another(cluster, tmp_path):
    mirror, own = tmp_path / "mirror", {"objective": spec(1)["objective"], "progress": False}
    run = seatune.search(spec(3), tmp_path / "run", mirror=mirror, progress=False)
    shutil.copytree(run.path, tmp_path / "stale")
    seatune.resume(run, trials=5, **own)
    assert seatune.load(mirror).trials.equals(run.trials)
    assert [file.parent.name for file in mirror.glob("best/*/n")] == ["4"]
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    for place, message in [
        (mirror, "holds another run"),
        (tmp_path / "mine", "is not empty"),
        (tmp_path, "outside the run"),
        ("s3://key:secret@bucket/run", "no secret"),
    ]:
        with pytest.raises(seatune.InputError, match=message):
            seatune.search(spec(3), tmp_path / "other", mirror=place)
    assert not (tmp_path / "other").exists()
    (tmp_path / "mine" / "notes.txt").rename(tmp_path / "mine" / "trials.parquet")
    with pytest.raises(seatune.InputError, match="is not empty"):
        seatune.resume(run, mirror=tmp_path / "mine")
    with pytest.raises(seatune.InputError, match="results that this one lacks"):
        seatune.resume(tmp_path / "stale", trials=4, **own)
    assert len(seatune.resume(tmp_path / "stale", trials=4, mirror="off", **own).trials) == 4
    assert len(seatune.resume(mirror.as_uri(), out=tmp_path / "back", trials=6, **own).trials) == 6
    assert len(events(mirror, "result")) == 6


def test_a_streams_mirror_holds_its_forecasts(cluster, tmp_path):
    given = {"data": {"files": oscillator(), "targets": "x", "window": 4}, "model": {"name": "mlp", "epochs": 1}}
    run = seatune.stream(given, tmp_path / "run", mirror=tmp_path / "mirror", progress=False)
    assert seatune.load(tmp_path / "mirror").forecasts.equals(run.forecasts)


def test_only_modules_that_may_be_imported_travel(tmp_path):
    files = {"mine.py": "import a.b, json", "a/b.py": "from c import d", "c/d/e.py": "", "other.py": "not python ("}
    for name, text in (files | {"unused/f.py": "", "a/.hidden/g.py": "", "a/key.pem": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert modules_beside([source_of(f"{tmp_path}/mine.py:loss")]) == {tmp_path / name for name in files}
    assert source_of("bitca") is source_of("numpy.linalg:norm") is source_of(json.dumps) is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stream": {"source": "stdin"}}, "on the node that has them"),
        ({"stream": {}, "search": {}}, "--job stream or --job search"),
        ({"data": None, **spec(1)}, "put it in a file"),
    ],
)
def test_what_cannot_be_submitted_is_refused_before_anything_is_sent(changes, message, tmp_path):
    with (tmp_path / "shipment").open("wb") as file, pytest.raises(seatune.InputError, match=message):
        write_shipment(file, {"data": {"files": oscillator(), "targets": "x"}} | changes, None, {}, [])
    assert not (tmp_path / "shipment").stat().st_size
