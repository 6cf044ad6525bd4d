import numpy as np
import pytest

from seatune.platform import simulation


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
