import numpy as np
import pandas as pd
import pytest

from seatune import InputError
from seatune.platform import simulation
from seatune.platform.seakeeping import SEAS, jonswap, sea, write_sea


def test_the_propeller_holds_the_approach_speed():
    assert simulation.accelerations(simulation.SPEED, 0, 0, 0) == pytest.approx((0, 0, 0), abs=1e-12)


@pytest.mark.parametrize("rudder", [35, -35])
def test_a_hard_turn_has_the_published_size(rudder):
    turn = simulation.zigzag(rudder, 1e9, 120)
    heading = np.radians(turn.heading)
    path = np.cumsum((turn.u + 1j * turn.v) * np.exp(1j * heading)) * simulation.STEP / simulation.LENGTH
    advance, diameter = (path[np.argmax(heading.abs() > np.pi / 2)].real, path[np.argmax(heading.abs() > np.pi)].imag)
    assert (advance, diameter * np.sign(rudder)) == pytest.approx((3.28, 3.31), rel=0.15)


@pytest.mark.parametrize(("rudder", "overshoot"), [(20, 10.9), (-20, 14.5)])
def test_a_zigzag_has_the_published_overshoot(rudder, overshoot):
    heading = simulation.zigzag(rudder, 20, 40).heading * np.sign(rudder)
    assert heading.max() - 20 == pytest.approx(overshoot, rel=0.2)


def test_the_spectrum_has_its_sea_states_height_and_period():
    omega = np.linspace(0, 6, 6001)
    variance = jonswap(omega, *SEAS[5])
    assert (4 * variance.sum() ** 0.5, 2 * np.pi / omega[variance.argmax()]) == pytest.approx(SEAS[5], rel=0.01)


def test_the_sea_follows_its_schedule_and_never_repeats():
    frame = sea([4, 6, 4], 900)
    calm, rough, again = frame.roll.groupby(frame.t // 900).std()
    assert rough > 2 * max(calm, again)
    assert 900 / ((frame.roll[3600:7200].rolling(4).mean() > 0).diff().sum() / 2) == pytest.approx(11, abs=1)
    assert max(abs(frame.heave.autocorr(lag)) for lag in range(400, 7000, 7)) < 0.5


def test_a_simulated_sea_is_labelled(tmp_path):
    path = write_sea(tmp_path, "4, 6", seconds=10, seed=0, overwrite=False)
    assert (path.name, pd.read_parquet(path).attrs) == (
        "simulated_sea_4_6.parquet",
        {"source": "simulated by seatune, not measured"},
    )
    with pytest.raises(InputError, match="of 4, 5 and 6"):
        write_sea(tmp_path, "9", seconds=10, seed=0, overwrite=False)
