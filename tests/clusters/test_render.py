import re
import shutil
import subprocess

import kubernetes_validate
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from seatune import InputError
from seatune.platform.cli import cli

ODD = "my 'ship' $(touch pwned) `touch pwned`\n#SBATCH x.yaml"


def render(kind, folder, *options):
    CliRunner().invoke(cli, ["cluster", "render", kind, "--out", str(folder), *options], catch_exceptions=False)


@pytest.mark.parametrize("gpus", [0, 2])
def test_the_kuberay_files_are_valid_closed_and_hold_no_secret(gpus, tmp_path):
    render("kuberay", tmp_path, "--nodes", "3", "--gpus", str(gpus), "--name", "no", "--image", "lab/seatune:1")
    cluster, *others = YAML(typ="safe").load_all(tmp_path / "raycluster.yaml")
    head, (workers,) = cluster["spec"]["headGroupSpec"], cluster["spec"]["workerGroupSpecs"]
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} | one["template"] for one in (head, workers)]
    for resource in *pods, *others:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    limits = workers["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert (workers["replicas"], int(limits.get("nvidia.com/gpu", 0))) == (3, gpus)
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    assert (head["serviceType"], others[-1]["kind"]) == ("ClusterIP", "NetworkPolicy")
    assert not re.search(
        r"NodePort|LoadBalancer|hostPort|name: RAY_AUTH_TOKEN", (tmp_path / "raycluster.yaml").read_text()
    )
    assert "USER 1000" in (tmp_path / "Dockerfile").read_text()
    with pytest.raises(InputError, match="--force"):
        render("kuberay", tmp_path)


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
@pytest.mark.parametrize("options", [[], ["--nodes", "4", "--gpus", "8", "--partition", "gpu", "--spec", ODD]])
def test_the_slurm_script_passes_shellcheck(options, tmp_path):
    render("slurm", tmp_path, *options)
    assert subprocess.run(["shellcheck", tmp_path / "job.sbatch"]).returncode == 0


def test_two_slurm_jobs_keep_apart_and_names_stay_text(tmp_path):
    render("slurm", tmp_path, "--spec", ODD, "--run", ODD)
    script = (tmp_path / "job.sbatch").read_text()
    settings = script[: script.index("host=")] + 'printf "%s\\0" "$spec" "$port" "$RAY_TMPDIR" "$RAY_AUTH_TOKEN"'
    first, second = (
        subprocess.check_output(["bash", "-c", f"SLURM_JOB_ID={job}\n{settings}"], cwd=tmp_path, text=True).split("\0")
        for job in (41, 42)
    )
    assert first[0] == ODD
    assert all(one != other for one, other in zip(first[1:4], second[1:4], strict=True))
    assert "ray stop" not in script
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize("option", ["--name", "--partition", "--account", "--time", "--image"])
def test_what_cannot_be_quoted_is_refused(option, tmp_path):
    with pytest.raises(InputError, match=f"{option} takes"):
        render("slurm", tmp_path, option, "a\nrm x")
    assert not list(tmp_path.iterdir())
