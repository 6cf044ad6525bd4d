"""A search's event files, as a real TensorBoard serves them."""

import json
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
from tensorboard import program

import seatune
from tests.helpers import wait_until


def test_tensorboard_shows_every_hyperparameter_and_curve(cluster, tmp_path):
    def objective(params):
        yield from (params["units"] + 2, params["units"])

    space = {
        "units": {"choice": np.array([16, 32])},
        "layers": {"choice": [[8, 8], None]},
        "bias": {"choice": [True], "when": {"units": 32}},
    }
    seatune.search({"objective": objective, "space": space, "search": {"workers": 1}}, tmp_path, progress=False)

    server = program.TensorBoard()
    server.configure(logdir=str(tmp_path / "tensorboard"), host="127.0.0.1", port=0, load_fast="false")
    url, opener = server.launch(), build_opener(ProxyHandler({}))

    def get(path, body=None):
        with opener.open(
            Request(f"{url}data/{path}", body and json.dumps(body).encode(), {"Content-Type": "text/plain"})
        ) as response:
            return json.load(response)

    query = {"allowedStatuses": ["STATUS_UNKNOWN", "STATUS_SUCCESS"], "sliceSize": 99}
    wait_until(lambda: len(get("plugin/scalars/tags")) == 5)
    groups = get("plugin/hparams/session_groups", query)["sessionGroups"]
    columns = {column["name"] for column in get("plugin/hparams/experiment?request=%7B%7D")["hparamInfos"]}
    assert columns == {"units", "layers", "bias", "trial/status"}
    rows = [(group["hparams"]["units"], group["hparams"]["layers"], group["hparams"].get("bias")) for group in groups]
    assert sorted(rows) == [(16, "[8, 8]", None), (16, "null", None), (32, "[8, 8]", True), (32, "null", True)]
    for group in groups:
        metrics = {metric["name"]["tag"]: metric["value"] for metric in group["metricValues"]}
        assert metrics["loss"] == group["hparams"]["units"]
    best = [value for _, _, value in get("plugin/scalars/scalars?run=.&tag=search/best_loss")]
    assert (len(best), best[-1]) == (4, 16)
