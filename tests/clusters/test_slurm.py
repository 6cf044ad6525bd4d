"""The rendered script on a real Slurm of two nodes."""

import json
import os
import shutil
import subprocess

import pytest

from tests.helpers import events, wait_until
from tests.machines import Site, can_make_machines

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (shutil.which("slurmctld") and can_make_machines()), reason="needs Slurm and namespaces"),
]
SETTINGS = """
ClusterName=test
SlurmctldHost=one(10.77.0.2)
SlurmUser=root
AuthInfo=socket={local}/munge
StateSaveLocation={local}
SlurmdSpoolDir={local}/spool
SlurmctldPidFile={local}/controller.pid
SlurmdPidFile={local}/node.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=one NodeAddr=10.77.0.2 CPUs=2
NodeName=two NodeAddr=10.77.0.3 CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""
OBJECTIVE = "import time\ndef loss(params):\n    time.sleep(0.3)\n    return params['x']"


@pytest.fixture
def site():
    site = Site()
    yield site
    site.close()


def test_a_job_keeps_to_its_allocation_stops_on_the_signal_and_continues(site):
    shared, nodes = site.witness, [site.add(name) for name in ("one", "two")]
    (shared / "slurm.conf").write_text(SETTINGS.format(local=site.local))
    (shared / "key").write_bytes(os.urandom(64))
    (shared / "hosts").write_text("127.0.0.1 localhost\n10.77.0.2 one\n10.77.0.3 two\n")
    (shared / "mine.py").write_text(OBJECTIVE)
    spec = {"objective": "mine.py:loss", "space": {"x": {"float": [0, 1]}}, "search": {"trials": 90}}
    (shared / "it's mine.yaml").write_text(json.dumps(spec))
    within = {"env": {"SLURM_CONF": str(shared / "slurm.conf")}, "cwd": shared}
    for node in nodes:
        files = " ".join(f"--{kind}-file={site.local}/{kind}" for kind in ("log", "pid", "seed"))
        node.shell(f"mount --bind {shared}/hosts /etc/hosts; mount -t tmpfs none /dev/shm")
        node.shell(f"munged --force --key-file={shared}/key --socket={site.local}/munge {files}")
        for daemon in ["slurmctld", "slurmd"][node is not nodes[0] :]:
            node.start(daemon, "-D", stdout=subprocess.DEVNULL, **within)
    login, run = nodes[0], shared / "runs" / "seatune"
    wait_until(lambda: login.run("sinfo", "-ho", "%D %t", **within).stdout == "2 idle\n")
    login.seatune("cluster", "render", "slurm", "--nodes", 2, "--cpus", 1, "--spec", "it's mine.yaml", **within)

    def until_it_ends():
        wait_until(lambda: not login.run("squeue", "-h", **within).stdout)
        wait_until(lambda: not [process for node in nodes for process in node.processes("ray")], 20)

    job = login.run("sbatch", "--parsable", "cluster/job.sbatch", **within).stdout.strip()
    wait_until(lambda: {event["worker"].split(":")[0] for event in events(run, "result")} == {"one", "two"})
    login.run("scancel", "--batch", "--signal=USR1", job, **within)  # as --signal does before the time limit
    until_it_ends()
    before = events(run, "result")
    assert events(run, "end")[-1]["reason"] == "interrupted"
    assert len({event["worker"] for event in before}) == 2  # one CPU of each node's two

    login.run("sbatch", "cluster/job.sbatch", **within)
    until_it_ends()
    assert events(run, "result")[: len(before)] == before
    assert sorted(event["trial"] for event in events(run, "result")) == list(range(90))
