"""Jobs on a cluster, seen from a laptop. A run is made here, where its data are, and resumed there."""

import json
import os
import re
import tempfile
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seatune.clusters.api import ENDED, JobsApi
from seatune.errors import InputError, nearest
from seatune.platform.folder import RunFolder

HEAD = "seatune.platform.head"


class Jobs:
    """A job has a name, and one of Ray's submissions for each time that it was started or resumed."""

    def __init__(self, address: str) -> None:
        self._api = JobsApi(address)

    def submit(
        self,
        spec: str | os.PathLike | Mapping[str, Any],
        *,
        job: str | None = None,
        name: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        include: Sequence[str] = (),
        mirror: str | None = None,
    ) -> str:
        """Returns the job's name once it runs.

        Args:
            spec: A spec, or a stopped run's folder or mirror to continue on the cluster.
            job: search, compare or stream, where the spec leaves that open.
            include: Files, folders or patterns that your own code reads, in place of the data files beside it.
        """
        from seatune.platform.mirror import checked_uri
        from seatune.platform.shipment import write_shipment
        from seatune.platform.sources import is_uri

        mirror = mirror or (os.fspath(spec) if isinstance(spec, str) and is_uri(spec) else None)
        options = [f"--mirror={checked_uri(mirror)}"] if mirror else []
        stem = Path(os.fspath(spec).partition("?")[0]).stem if isinstance(spec, str | os.PathLike) else ""
        name = name or f"{re.sub(r'[^A-Za-z0-9]+', '-', stem).strip('-')[:40] or 'job'}-{os.urandom(3).hex()}"
        if name in self._submissions():
            raise InputError(f"the cluster has a job {name!r}; choose another --name, or use `seatune jobs resume`")
        with tempfile.TemporaryFile() as shipment:
            _check_name(name)
            write_shipment(shipment, spec, job, overrides or {}, include)
            shipment.seek(0)
            self._start(name, self._api.upload(shipment), options)
        return name

    def all(self) -> list[dict[str, Any]]:
        return [_facts(name, submissions) for name, submissions in self._submissions().items()]

    def status(self, name: str) -> dict[str, Any]:
        """With the last line of progress that it printed."""
        submissions = self._of(name)
        lines = self._api.logs(submissions[-1]["submission_id"]).splitlines()
        progress = [line for line in lines if re.match(r"\d+(/\d+)? (trials|repeats|samples)|seatune: ", line)]
        return _facts(name, submissions) | {"progress": progress[-1] if progress else None}

    def logs(self, name: str, follow: bool = False) -> Iterator[str]:
        for submission in (one["submission_id"] for one in self._of(name)):
            shown = 0
            while True:
                last = not follow or self._api.job(submission)["status"] in ENDED
                text = self._api.logs(submission).partition("Running entrypoint")[2].partition("\n")[2]
                yield text[shown:]
                shown = max(shown, len(text))
                if last:
                    break
                time.sleep(1)

    def stop(self, name: str) -> None:
        self._api.stop(self._of(name)[-1]["submission_id"])

    def resume(
        self, name: str, *, trials: int | None = None, retry_failed: bool = False, mirror: str | None = None
    ) -> None:
        """Also a job that a restarted head has forgotten, if its folder is still there."""
        from seatune.platform.mirror import checked_uri

        _check_name(name)
        if any(one["status"] not in ENDED for one in self._submissions().get(name, [])):
            raise InputError(f"{name} is still running; stop it first")
        options = [f"--trials={trials}"] * bool(trials) + ["--retry-failed"] * retry_failed
        self._start(name, [], options + ([f"--mirror={checked_uri(mirror)}"] if mirror else []))

    def fetch(self, name: str, out: str | os.PathLike | None = None) -> Path:
        """Brings the run home as it is now. An earlier fetch of it is brought up to date."""
        import pyarrow.fs

        from seatune.platform.copies import Copy

        _check_name(name)
        folder = RunFolder(out or Path("runs", name))
        with tempfile.TemporaryDirectory(prefix="seatune-") as fetched, tempfile.TemporaryFile() as file:
            with self._api.errand(HEAD, "pack", name) as answer:
                packed = json.loads(answer)
                self._api.download(packed["node"], packed["name"], file)
            if file.tell() != packed["size"]:
                raise InputError(f"the download of {name} broke off; fetch it again")
            zipfile.ZipFile(file).extractall(fetched)
            copy = Copy(pyarrow.fs.LocalFileSystem(), str(folder.path), str(folder.path))
            copy.check_behind(Path(fetched))
            with folder.locked():
                copy.update(Path(fetched))
        return folder.path

    def _start(self, name: str, parts: Sequence[str], options: Sequence[str]) -> None:
        submission = f"seatune-{name}-{os.urandom(3).hex()}"
        self._api.submit(submission, HEAD, ["run", name, ",".join(parts), *options], {"seatune": name})
        self._api.wait_for(submission, "Run: ")

    def _submissions(self) -> dict[str, list[dict[str, Any]]]:
        found: dict[str, list[dict[str, Any]]] = {}
        for submission in self._api.jobs():
            if submission["submission_id"] and (name := (submission["metadata"] or {}).get("seatune")):
                found.setdefault(name, []).append(submission)
        return found

    def _of(self, name: str) -> list[dict[str, Any]]:
        if name not in (known := self._submissions()):
            raise InputError(f"the cluster has no job {name!r}" + (f"; {nearest(name, known)}" if known else ""))
        return known[name]


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(f"a job's name has up to 64 letters, digits, hyphens and underscores; got {name!r}")


def _facts(name: str, submissions: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    status = submissions[-1]["status"].lower()
    spans = [((one["end_time"] or time.time() * 1e3) - one["start_time"]) / 1e3 for one in submissions]
    return {
        "name": name,
        "status": {"succeeded": "finished"}.get(status, status),
        "submitted": submissions[0]["start_time"] / 1e3,
        "seconds": sum(spans),
    }
