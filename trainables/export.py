"""Writes a forecaster as ONNX, with its features, scaling and base inside."""

import json
import logging
import warnings
from dataclasses import asdict

import torch
from torch import Tensor, nn

from seatune.errors import InputError, import_extra
from seatune.references import describe
from seatune.trainables.forecaster import Forecaster


class _OnRows(nn.Module):
    """Takes rows as a table has them, and cuts the window and the plan itself."""

    def __init__(self, forecaster: Forecaster, predictor: str) -> None:
        super().__init__()
        self.forecaster, self.predictor = forecaster, predictor

    def forward(self, history: Tensor, future: Tensor | None = None) -> Tensor:
        task, cut = self.forecaster.task, self.forecaster.cut
        past = history[:, :: cut.stride].transpose(0, 1)
        if task.uneven:
            plan = future
        elif future is None:
            plan = past[:, :, None, :0]
        else:
            controls = torch.cat([history[..., self.forecaster.features.controls], future], dim=1).transpose(0, 1)
            plan = torch.stack([controls[lead : lead + cut.span : cut.stride] for lead in cut.leads], dim=2)
        return self.forecaster(past, plan, self.predictor)[:, : len(task.horizons)]


def to_onnx(forecaster: Forecaster, predictor: str = "model") -> bytes:
    """The inputs are `history` and, with controls or uneven rows, `future`. The output is `forecast`."""
    import_extra("onnxscript", "onnx")
    task, cut = forecaster.task, forecaster.cut
    ahead = len(cut.outputs) if task.uneven else max(cut.outputs)
    shapes = {"history": (cut.span, len(task.columns)), "future": (ahead, len(task.controls))}
    inputs = {
        name: torch.ones(2, rows, columns + task.uneven, dtype=torch.float64).cumsum(1)
        for name, (rows, columns) in shapes.items()
        if columns + task.uneven
    }
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _OnRows(forecaster, predictor).eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=["forecast"],
                dynamic_shapes=[{0: torch.export.Dim("batch")}] * len(inputs),
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"{forecaster.name} cannot be written as ONNX: {describe(error.__cause__ or error)}") from None
    finally:
        logger.setLevel(level)
    assert program is not None
    for node in program.model.graph.all_nodes():  # they hold stack traces, with the paths of files
        node.metadata_props.clear()
    program.model.metadata_props["seatune"] = json.dumps(asdict(task))
    return program.model_proto.SerializeToString()
