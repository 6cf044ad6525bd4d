import numpy as np
import onnxruntime
import pytest

from seatune import load_data
from seatune.trainables.export import to_onnx
from seatune.trainables.samples import Samples
from tests.helpers import ROOT, data_section, track_section
from tests.models import trained

CASES = [
    ("bitca", data_section(horizon=[1, 7]), {"stride": 2, "window": 3}),
    ("bitcn", data_section(controls=[]), {"base": "none"}),
    ("tcn_am", data_section(angles={}), {"base": "kernel"}),
    ("tcn", data_section(window=20), {"denoise": "db2"}),
    ("lstm", data_section(spacing="uneven"), {"layers": 2}),
    ("transformer", data_section(), {"layers": 2}),
    ("mlp", track_section(covariates=["SOG", "COG"], horizon=["3min", "5min"]), {}),
    ("rbf", data_section(), {}),
]


@pytest.mark.parametrize(("name", "section", "settings"), CASES, ids=[case[0] for case in CASES])
def test_onnxruntime_gives_the_same_forecasts(name, section, settings):
    data = load_data(section)
    model = trained(name, data, guard=False, **settings, **({} if name == "rbf" else {"epochs": 2}))[1]
    content, task, cut = to_onnx(model), data.task, model.cut
    assert str(ROOT).encode() not in content
    session = onnxruntime.InferenceSession(content)
    controls = [*range(len(task.targets), len(task.targets) + len(task.controls)), *[-1] * task.uneven]
    for count in 1, 5:
        origins = data.origins(data.of("test"), cut.span, cut.stride)[:count]
        ahead = data.rows_ahead(origins) if task.uneven else origins[:, None] + np.arange(1, max(cut.outputs) + 1)
        inputs = {"history": data.values[origins[:, None] + np.arange(1 - cut.span, 1)]}
        inputs |= {"future": data.values[ahead][..., controls]} if controls else {}
        expected = model.predict(Samples(data, origins, cut))[0].numpy()
        np.testing.assert_allclose(session.run(["forecast"], inputs)[0], expected, atol=1e-7 if task.position else 1e-4)
