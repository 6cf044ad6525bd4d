"""A client of Ray's Jobs API over HTTP.

Ray's own client needs all of `ray[default]` on the laptop, leaves out what git ignores, and stops at 100 MiB.
"""

import hashlib
import os
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

import requests

from seatune.clusters.parcels import PACKAGE, seatune_itself, zipped
from seatune.errors import InputError, SearchFailed

PART_BYTES = 2**26
ENDED = ("SUCCEEDED", "FAILED", "STOPPED")
SIGNAL = "seatune says: "
"""Begins the line with which a job answers."""


def find_token() -> str | None:
    """Where Ray looks for it."""
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser()
    return (os.environ.get("RAY_AUTH_TOKEN") or (path.read_text() if path.is_file() else "")).strip() or None


class JobsApi:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise InputError("--address must be the head's Jobs API, such as http://127.0.0.1:8265")
        self.address, self._session = address.rstrip("/"), requests.Session()
        self._session.trust_env = parts.hostname not in ("localhost", "127.0.0.1", "::1")  # a tunnel has no proxy
        if os.environ.get("RAY_AUTH_MODE", "").lower() != "disabled" and (token := find_token()):
            self._session.headers["Authorization"] = f"Bearer {token}"
        self._call("GET", "version")

    def jobs(self) -> list[dict[str, Any]]:
        """Oldest first."""
        return sorted(self._call("GET", "jobs/").json(), key=lambda job: job["start_time"] or 0)

    def job(self, submission: str) -> dict[str, Any]:
        return self._call("GET", f"jobs/{quote(submission)}").json()

    def logs(self, submission: str) -> str:
        return self._call("GET", f"jobs/{quote(submission)}/logs").json()["logs"]

    def submit(self, submission: str, module: str, arguments: Sequence[str], metadata: Mapping[str, str]) -> None:
        """Runs a module of this very seatune on the head node."""
        package = zipped(seatune_itself() | {"seatune_probe.py": PACKAGE / "clusters" / "probe.py"})
        name = f"_ray_pkg_{hashlib.sha256(package).hexdigest()[:16]}.zip"
        if not self._keep(name):
            self._call("PUT", f"packages/gcs/{name}", data=package)
        job = {
            "submission_id": submission,
            "entrypoint": shlex.join(["exec", "python", "-P", "-m", module, *arguments]),
            "runtime_env": {"py_modules": [f"gcs://{name}"], "env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": "30"}},
            "metadata": dict(metadata),
        }
        self._call("POST", "jobs/", json=job)

    def upload(self, file: BinaryIO) -> list[str]:
        """Into the head's store, in parts. Returns their keys."""
        names = []
        while part := file.read(PART_BYTES):
            names.append(f"_ray_pkg_{os.urandom(8).hex()}.zip")
            self._call("PUT", f"packages/gcs/{names[-1]}", data=part)
        for name in names:
            self._keep(name)
        return [f"gcs://{name}" for name in names]

    def download(self, node: str, name: str, file: BinaryIO) -> None:
        """A file of a node's log folder, the one place that the API reads from."""
        query = {"node_id": node, "filename": name, "lines": -1, "timeout": 3600}
        with self._call("GET", "v0/logs/file", params=query, stream=True) as response:
            file.writelines(response.iter_content(2**20))

    def stop(self, submission: str) -> None:
        self._call("POST", f"jobs/{quote(submission)}/stop")
        while self.job(submission)["status"] not in ENDED:
            time.sleep(0.2)

    def wait_for(self, submission: str, beginning: str) -> str:
        """The rest of the job's first line with that beginning. A job that ends without one has failed."""
        while True:
            job = self.job(submission)
            lines = [] if job["status"] == "PENDING" else self.logs(submission).split("\n")[:-1]
            if answers := [line.removeprefix(beginning) for line in lines if line.startswith(beginning)]:
                return answers[0]
            if job["status"] in ENDED:
                reason = (lines[1:] or [job["message"]])[-1].removeprefix("seatune: ")
                if job.get("driver_exit_code") == 2:
                    raise InputError(f"on the cluster: {reason}")
                raise SearchFailed(f"the job failed on the cluster: {reason}; `seatune cluster check` may say why")
            time.sleep(0.2)

    @contextmanager
    def errand(self, module: str, *arguments: str) -> Iterator[str]:
        """A short job that answers in one line, and leaves no record."""
        submission = f"seatune-errand-{os.urandom(6).hex()}"
        self.submit(submission, module, arguments, {})
        try:
            yield self.wait_for(submission, SIGNAL)
        finally:
            self.stop(submission)
            self._call("DELETE", f"jobs/{submission}")

    def _keep(self, package: str) -> bool:
        """Whether the head has it. Asking makes Ray keep it for ten minutes, and drop it then unless it is in use."""
        return self._call("GET", f"packages/gcs/{package}", may_be_absent=True).ok

    def _call(self, method: str, path: str, may_be_absent: bool = False, **options: Any) -> requests.Response:
        try:
            response = self._session.request(method, f"{self.address}/api/{path}", timeout=(10, 600), **options)
        except requests.RequestException as error:
            raise InputError(
                f"cannot reach Ray's Jobs API at {self.address} ({type(error).__name__}); is the tunnel open?"
            ) from None
        if response.status_code in (401, 403):
            raise InputError(
                f"{self.address} refused the request: it needs the cluster's token in RAY_AUTH_TOKEN or "
                "~/.ray/auth_token (or RAY_AUTH_MODE=disabled, if it has none)"
            )
        if not response.ok and not (may_be_absent and response.status_code == 404):
            detail = response.text.strip().rpartition("\n")[2]
            raise InputError(f"{self.address} answered {response.status_code} to /api/{path}: {detail:.200}")
        return response
