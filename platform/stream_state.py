"""Everything that a stream must remember, as one safetensors file that loads without unpickling."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch

from seatune.errors import InputError
from seatune.trainables.online import OnlineForecaster

STATE_FILE = "state.safetensors"


def saved(part: Any) -> dict[str, Any]:
    return {name: getattr(part, name) for name in part.SAVED}


def restore(part: Any, state: dict[str, Any]) -> None:
    for name in part.SAVED:
        setattr(part, name, state[name])


def online_state(online: OnlineForecaster) -> dict[str, Any]:
    modules = {"forecaster": online.forecaster.state_dict(), "moments": online.moments.state_dict()}
    return saved(online) | modules | {"pool": online.pool.stages}


def restore_online(online: OnlineForecaster, state: dict[str, Any]) -> None:
    restore(online, state)
    online.forecaster.load_state_dict(state["forecaster"])
    online.moments.load_state_dict(state["moments"])
    online.pool.stages = state["pool"]


def to_bytes(state: dict[str, Any]) -> bytes:
    """`state` is JSON, with arrays and tensors anywhere in it."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> dict[str, Any]:
        arrays[key := str(len(arrays))] = np.array(value.numpy() if torch.is_tensor(value) else value, order="C")
        return {"$tensor" if torch.is_tensor(value) else "$array": key}

    layout = json.dumps(state, default=set_aside)
    return safetensors.numpy.save(arrays, {"seatune": layout})


def from_bytes(content: bytes) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile() as file:  # safetensors gives the metadata of files alone
        file.write(content)
        file.flush()
        return read_state(Path(file.name))


def read_state(path: Path) -> dict[str, Any]:
    def put_back(entry: dict[str, Any]) -> Any:
        if "$tensor" in entry:
            return torch.from_numpy(file.get_tensor(entry["$tensor"]))
        return file.get_tensor(entry["$array"]) if "$array" in entry else entry

    try:
        with safetensors.safe_open(path, "np") as file:
            return json.loads(file.metadata()["seatune"], object_hook=put_back)
    except (OSError, KeyError, TypeError, ValueError, safetensors.SafetensorError):
        raise InputError(f"{path} is missing or damaged; restore it from a copy") from None
