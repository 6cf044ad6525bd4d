"""Simulated zigzag manoeuvres of the 7 m KVLCC2 model, for trying seatune without data of your own.

Surge, sway and yaw follow the MMG standard method, with the coefficients of Yasukawa and Yoshimura (2015) as
public transcriptions give them. That method has no roll: here it is a damped oscillator that heels in turns.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from seatune.errors import InputError

STEP = 0.05  # s
RUDDER_ANGLES = (15, 20, 25, 30, 35)
SWITCH_HEADING = 5
SPEED, RUDDER_RATE = 1.179, 15.8  # m/s, °/s
NOISE = {"heading": 2e-3, "yaw_rate": 1e-3, "roll": 1e-3, "u": 1e-4, "v": 1e-4}

DENSITY, LENGTH, DRAUGHT, VOLUME, CENTRE = 1000.0, 7.0, 0.46, 3.27, 0.25
MASS = DENSITY * VOLUME
HULL = DENSITY * LENGTH * DRAUGHT / 2
SURGE_MASS, SWAY_MASS = MASS + 0.022 * HULL * LENGTH, MASS + 0.223 * HULL * LENGTH
YAW_INERTIA = MASS * ((0.25 * LENGTH) ** 2 + CENTRE**2) + 0.011 * HULL * LENGTH**3
RESISTANCE = 0.022
DIAMETER, THRUST_CURVE, THRUST_DEDUCTION, WAKE = 0.216, (0.2931, -0.2753, -0.1385), 0.220, 0.40
RUDDER_SPAN, RUDDER_AREA = 0.345, 0.0539
ROLL_FREQUENCY, ROLL_DAMPING = 2 * math.pi / 2.7, 0.05


def _revolutions() -> float:
    """The propeller's speed that holds the approach speed on a straight course."""
    inflow = SPEED * (1 - WAKE) / DIAMETER
    needed = HULL * SPEED**2 * RESISTANCE / ((1 - THRUST_DEDUCTION) * DENSITY * DIAMETER**4)
    a, b, c = THRUST_CURVE[0], THRUST_CURVE[1] * inflow, THRUST_CURVE[2] * inflow**2 - needed
    return (-b + math.sqrt(b * b - 4 * a * c)) / (2 * a)


REVOLUTIONS = _revolutions()


def accelerations(u: float, v: float, r: float, rudder: float) -> tuple[float, float, float]:
    """Of surge, sway and yaw, in metres, seconds and radians. Positive rudder turns to starboard."""
    speed, drift = math.hypot(u, v), math.atan2(-v, u)
    s, t = v / speed, r * LENGTH / speed  # v' and r'
    scale = HULL * speed**2
    x = scale * (-RESISTANCE - 0.040 * s * s + 0.002 * s * t + 0.011 * t * t + 0.771 * s**4)
    y = scale * (-0.315 * s + 0.083 * t - 1.607 * s**3 + 0.379 * s * s * t - 0.391 * s * t * t + 0.008 * t**3)
    n = scale * LENGTH * (-0.137 * s - 0.049 * t - 0.030 * s**3 - 0.294 * s * s * t + 0.055 * s * t * t - 0.013 * t**3)

    at_propeller = drift + 0.48 * t
    wake_gain = 1 + (1 - math.exp(-2.0 * abs(at_propeller))) * (0.6 if at_propeller > 0 else 0.1)
    inflow = u * (1 - WAKE) * wake_gain
    advance = inflow / (REVOLUTIONS * DIAMETER)
    thrust = THRUST_CURVE[0] + THRUST_CURVE[1] * advance + THRUST_CURVE[2] * advance**2
    x += (1 - THRUST_DEDUCTION) * DENSITY * REVOLUTIONS**2 * DIAMETER**4 * thrust

    covered = DIAMETER / RUDDER_SPAN
    race = 1 + 0.50 * (math.sqrt(1 + 8 * thrust / (math.pi * advance**2)) - 1)
    along = 1.09 * inflow * math.sqrt(covered * race**2 + 1 - covered)
    at_rudder = drift + 0.710 * t
    across = speed * (0.640 if at_rudder > 0 else 0.395) * at_rudder
    normal = DENSITY / 2 * RUDDER_AREA * (along**2 + across**2) * 2.747 * math.sin(rudder - math.atan2(across, along))
    x -= (1 - 0.387) * normal * math.sin(rudder)
    y -= (1 + 0.312) * normal * math.cos(rudder)
    n += (0.5 + 0.312 * 0.464) * LENGTH * normal * math.cos(rudder)

    coupling = CENTRE * MASS
    y, n = y - SURGE_MASS * u * r, n - coupling * u * r
    determinant = SWAY_MASS * YAW_INERTIA - coupling**2
    return (
        (x + SWAY_MASS * v * r + coupling * r * r) / SURGE_MASS,
        (YAW_INERTIA * y - coupling * n) / determinant,
        (SWAY_MASS * n - coupling * y) / determinant,
    )


def zigzag(rudder_angle: float, switch_heading: float, seconds: float) -> pd.DataFrame:
    """Without noise, in degrees. The rudder reverses each time the heading passes ±`switch_heading`."""
    u, v, r, heading, roll, roll_rate, rudder, order = SPEED, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, rudder_angle
    rows = []
    for tick in range(round(seconds / STEP)):
        rows.append((round(tick * STEP, 2), heading, u, v, math.degrees(r), math.degrees(roll), rudder))
        if math.copysign(1, order) * heading >= switch_heading:
            order = -order
        rudder += min(max(order - rudder, -RUDDER_RATE * STEP), RUDDER_RATE * STEP)
        du, dv, dr = accelerations(u, v, r, math.radians(rudder))
        heel = -0.15 * (dv + u * r)
        roll_rate += STEP * ROLL_FREQUENCY * (ROLL_FREQUENCY * (heel - roll) - 2 * ROLL_DAMPING * roll_rate)
        u, v, r = u + STEP * du, v + STEP * dv, r + STEP * dr
        heading, roll = heading + STEP * math.degrees(r), roll + STEP * roll_rate
    return pd.DataFrame(rows, columns=["t", "heading", "u", "v", "yaw_rate", "roll", "rudder"])


def write_zigzags(folder: Path, *, seconds: float, seed: int, overwrite: bool) -> list[Path]:
    """One Parquet file a manoeuvre, with sensor noise, and labelled as simulated in its name and metadata."""
    paths = [folder / f"simulated_kvlcc2_zigzag_{angle}_{SWITCH_HEADING:02d}.parquet" for angle in RUDDER_ANGLES]
    make_room(paths, overwrite)
    rng = np.random.default_rng(seed)
    for angle, path in zip(RUDDER_ANGLES, paths, strict=True):
        as_measured(zigzag(angle, SWITCH_HEADING, seconds), NOISE, rng).to_parquet(path, index=False)
    return paths


def make_room(paths: list[Path], overwrite: bool) -> None:
    if not overwrite and (taken := [path for path in paths if path.exists()]):
        raise InputError(f"{taken[0]} exists; choose another --out, or pass --force")
    paths[0].parent.mkdir(parents=True, exist_ok=True)


def as_measured(frame: pd.DataFrame, noise: dict[str, float], rng: np.random.Generator) -> pd.DataFrame:
    for name, deviation in noise.items():
        frame[name] += rng.normal(0, deviation, len(frame))
    frame.attrs["source"] = "simulated by seatune, not measured"
    return frame
