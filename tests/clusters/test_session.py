import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from seatune import InputError
from seatune.clusters.resources import Request, allowed_cpus, count_slots

NODES = [{"CPU": 8, "GPU": 1}, {"CPU": 2, "GPU": 2}, {"CPU": 16}]
SCRIPT = """
import json, os, pathlib, psutil, ray, seatune, threadpoolctl  # Ray is imported first, as users' programs do

def objective(params, trial):
    family = psutil.Process(driver).children(recursive=True)
    import scipy.linalg
    seen = {
        "threads": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()],
        "home": str(pathlib.Path.home()),
        "listening": [c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"],
        "programs": [" ".join(p.cmdline()) for p in family],
        "authentication": str(ray._raylet.get_authentication_mode()),
        "token_mode": str(ray._raylet.AuthenticationMode.TOKEN),
    }
    (trial.checkpoint_dir / "seen").write_text(json.dumps(seen))
    return 0

driver, before = os.getpid(), dict(os.environ)
run = seatune.search({"objective": objective, "space": {"x": 1}}, "run", progress=False)
assert not ray.is_initialized()
assert not [key for key in os.environ.keys() - before.keys() if key.startswith("TUNE")]
print((run.best.checkpoint_dir / "seen").read_text())
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_the_private_ray_stays_on_loopback_and_keeps_the_users_home_and_each_trials_share(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    trace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", "trace"]
    traced = shutil.which("strace") is not None
    output = subprocess.check_output([*trace * traced, sys.executable, "-c", SCRIPT], cwd=tmp_path, text=True)
    seen = json.loads(output)
    assert set(seen["threads"]) == {1}
    assert seen["home"] == os.environ["HOME"]
    assert seen["authentication"] == seen["token_mode"]
    assert seen["listening"]
    assert all(map(is_loopback, seen["listening"]))
    assert not [program for program in seen["programs"] if "dashboard.py" in program]
    if traced:
        addresses = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text())
        assert addresses
        assert all(map(is_loopback, addresses))


def test_slots_are_counted_node_by_node():
    assert count_slots(NODES, Request(1, 0.25)) == 4 + 2
    assert count_slots(NODES, Request(0.1, 0)) == 260
    with pytest.raises(InputError, match="no node can give"):
        count_slots(NODES, Request(4, 2))


def test_slurms_allocation_is_respected(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert allowed_cpus() == 1
