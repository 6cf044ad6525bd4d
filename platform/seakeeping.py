"""Simulated roll, pitch and heave of a frigate-like hull, at rest in an irregular bow sea.

The waves are white noise shaped by a JONSWAP spectrum, so no record repeats. Heave and pitch answer linearly. Roll has
quadratic damping and a righting moment that softens. The hull's figures are plausible ones of our own.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from seatune.errors import InputError
from seatune.platform.simulation import as_measured, make_room

STEP, SUBSTEPS = 0.25, 5  # s
SEAS = {4: (1.88, 8.8), 5: (3.25, 9.7), 6: (5.0, 12.4)}
"""Each sea state's significant height in metres, and its peak period in seconds."""
CHANGE_SECONDS, SETTLING_SECONDS = 20, 120
NOISE = {"roll": 0.02, "pitch": 0.005, "heave": 0.005}
GRAVITY, LENGTH, DRAUGHT, WAVE_ANGLE = 9.81, 142.0, 6.2, math.radians(50)
HEAVE, PITCH = (6.5, 0.25), (6.2, 0.3)  # natural period and damping ratio
ROLL_FREQUENCY, ROLL_DAMPING, ROLL_DRAG, VANISHING_ANGLE = 2 * math.pi / 11, 0.04, 0.6, math.radians(75)


def jonswap(omega: np.ndarray, height: float, period: float) -> np.ndarray:
    """Each frequency's share of the variance of the sea's surface, in m²."""
    ratio = np.maximum(omega * period / (2 * math.pi), 0.05)
    peak = 3.3 ** np.exp(-((ratio - 1) ** 2) / (2 * np.where(ratio < 1, 0.07, 0.09) ** 2))
    shape = ratio**-5 * np.exp(-1.25 * ratio**-4) * peak
    return shape / shape.sum() * (height / 4) ** 2


def sea(states: Sequence[int], seconds: float, seed: int = 0) -> pd.DataFrame:
    """Each state lasts `seconds`, and gives way to the next within 20 s. Angles are in degrees, heave in metres."""
    rng, dt = np.random.default_rng(seed), STEP / SUBSTEPS
    rows, settling = round(len(states) * seconds / STEP), round(SETTLING_SECONDS / STEP)
    count = (rows + 2 * settling) * SUBSTEPS  # a Fourier series wraps around, so the record stops short of its end
    clock, omega = np.arange(count) * dt - SETTLING_SECONDS, 2 * math.pi * np.fft.rfftfreq(count, dt)
    white = rng.normal(size=len(omega)) + 1j * rng.normal(size=len(omega))

    k = omega**2 / GRAVITY
    depth, along = np.exp(-k * DRAUGHT), k * math.cos(WAVE_ANGLE)
    averaged = depth / (1 + (along * LENGTH / 6) ** 2)  # short waves cancel along the hull
    transfer = np.array(
        [averaged * _oscillator(omega, *HEAVE), 1j * along * averaged * _oscillator(omega, *PITCH), 1j * k * depth]
    )
    turn = np.clip(clock[:, None] / CHANGE_SECONDS - np.arange(1, len(states)) * seconds / CHANGE_SECONDS, 0, 1)
    shares = -np.diff(np.pad(turn, ((0, 0), (1, 1)), constant_values=(1, 0)), axis=1)
    heave, pitch, slope = motions = np.zeros((3, count))
    for state in sorted(set(states)):
        steady = np.fft.irfft(transfer * white * np.sqrt(jonswap(omega, *SEAS[state])), count) * count / 2
        motions += steady * shares[:, np.equal(states, state)].sum(axis=1)
    kept = slice(settling * SUBSTEPS, (settling + rows) * SUBSTEPS, SUBSTEPS)
    columns = {"t": np.arange(rows) * STEP, "roll": np.degrees(_roll(slope * math.sin(WAVE_ANGLE), dt)[kept])}
    columns |= {"pitch": np.degrees(pitch[kept]), "heave": heave[kept]}
    columns["sea_state"] = np.array(states)[np.minimum(columns["t"] // seconds, len(states) - 1).astype(int)]
    return as_measured(pd.DataFrame(columns), NOISE, rng)


def write_sea(folder: Path, states: str, *, seconds: float, seed: int, overwrite: bool) -> Path:
    schedule = [state.strip() for state in states.split(",")]
    if not set(schedule) <= set(map(str, SEAS)) or len(schedule) > 50 or len(schedule) * seconds > 86_400:
        raise InputError(f"--states lists up to 50 of 4, 5 and 6, which last a day at most in all; got {states!r}")
    path = folder / f"simulated_sea_{'_'.join(schedule)}.parquet"
    make_room([path], overwrite)
    sea(list(map(int, schedule)), seconds, seed).to_parquet(path, index=False)
    return path


def _oscillator(omega: np.ndarray, period: float, damping: float) -> np.ndarray:
    ratio = omega * period / (2 * math.pi)
    return 1 / (1 - ratio**2 + 2j * damping * ratio)


def _roll(slopes: np.ndarray, dt: float) -> np.ndarray:
    angle, rate, angles = 0.0, 0.0, []
    for slope in slopes.tolist():
        righting = angle * (1 - min((angle / VANISHING_ANGLE) ** 2, 0.5))
        damping = (2 * ROLL_DAMPING * ROLL_FREQUENCY + ROLL_DRAG * abs(rate)) * rate
        rate += dt * (ROLL_FREQUENCY**2 * (slope - righting) - damping)
        angle += dt * rate
        angles.append(angle)
    return np.array(angles)
