"""Machines on one computer: each has its own network, processes and disk, and none has a route to anywhere else."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.helpers import SEATUNE, wait_until

TOKEN = "5ea7" * 16


def can_make_machines():
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip")))
    return tools and subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0


class Machine:
    def __init__(self, site, name, number):
        self.site, self.name, self.address = site, name, f"10.77.0.{number}"
        kinds = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._holder = subprocess.Popen(["unshare", *kinds, "sleep", "3600"])
        wait_until(lambda: [child.name() for child in psutil.Process(self._holder.pid).children()] == ["sleep"])
        self.pid = psutil.Process(self._holder.pid).children()[0].pid
        self._started = []

    def start(self, *arguments, env=(), cwd=None, **options):
        local = str(self.site.local)
        settings = {
            "HOME": local,
            "TMPDIR": local,
            "RAY_TMPDIR": local,
            "RAY_AUTH_TOKEN": TOKEN,
            "RAY_health_check_period_ms": "1000",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "seatune",
            "AWS_SECRET_ACCESS_KEY": "only-for-tests",
            "WITNESS": str(self.site.witness),
            "OMP_NUM_THREADS": "1",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        entry = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", "--pid", f"--wdns={cwd or local}"]
        self._started.append(subprocess.Popen([*entry, *map(str, arguments)], env=settings | dict(env), **options))
        return self._started[-1]

    def run(self, *arguments, **options):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        output, errors = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def shell(self, script):
        result = self.run("sh", "-ec", script)
        assert result.returncode == 0, result.stderr

    def seatune(self, *arguments, status=0, **options):
        result = self.run(*SEATUNE, *arguments, **options)
        assert result.returncode == status, result.stderr
        return result

    def path(self, name):
        """A file of its own disk, as seen from outside."""
        return Path(f"/proc/{self.pid}/root{self.site.local}", name)

    def processes(self, title):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                ours = Path(f"/proc/{process.pid}/ns/pid").readlink() == Path(f"/proc/{self.pid}/ns/pid").readlink()
                found += [process] if ours and title in " ".join(process.cmdline()) else []
        return found

    def pull_the_plug(self):
        for process in self._holder, *self._started:
            process.kill()
            process.wait()


class Site:
    """A laptop, whose disk is the real folder `local`, and nodes that each see an empty disk of their own there."""

    def __init__(self):
        self._root = Path(tempfile.mkdtemp(prefix="st"))  # short, for Ray's sockets
        self.local, self.witness = self._root / "l", self._root / "witness"
        self.local.mkdir()
        self.witness.mkdir()
        self.laptop = Machine(self, "laptop", 1)
        self.machines = [self.laptop]
        self.laptop.shell(
            "ip link set lo up; ip link add lan type bridge; ip addr add 10.77.0.1/24 dev lan; ip link set lan up"
        )

    def add(self, name):
        machine = Machine(self, name, number := len(self.machines) + 1)
        self.machines.append(machine)
        cable = f"ip link add to{number} master lan up type veth peer name eth0 netns {machine.pid}"
        subprocess.run(["nsenter", f"--target={self.laptop.pid}", "--net", *cable.split()], check=True)
        machine.shell(
            f"ip link set lo up; ip addr add {machine.address}/24 dev eth0; ip link set eth0 up; hostname {name}; "
            f"mount -t tmpfs -o size=8g disk {self.local}"
        )
        return machine

    def add_node(self, name, *options):
        machine = self.add(name)
        with (log := self._root / f"{name}.log").open("w") as file:
            arguments = "cluster", "start", "--host", machine.address, *options
            node = machine.start(*SEATUNE, *arguments, stdout=file, stderr=file)
        wait_until(lambda: "block forever" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return machine

    def close(self):
        for machine in self.machines:
            machine.pull_the_plug()
        shutil.rmtree(self._root)
