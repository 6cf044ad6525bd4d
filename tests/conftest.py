import os
from pathlib import Path

import pytest

from seatune.clusters.session import private_ray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def measured():
    if not os.environ.get("SEATUNE_DATA"):
        pytest.skip("set SEATUNE_DATA to the folder of measured data (docs/examples.md)")
    return Path(os.environ["SEATUNE_DATA"])


@pytest.fixture(scope="session")
def cluster():
    """One real Ray for all tests that ask, with four logical CPUs whatever the machine has."""
    with private_ray(cpus=4):
        yield
