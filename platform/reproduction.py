"""The part of a report that says how to run the job again."""

import io
from collections.abc import Mapping
from typing import Any

from seatune.dashboards.page import Part


def reproduction(spec: Mapping[str, Any], versions: Mapping[str, str], job: str) -> Part:
    from ruamel.yaml import YAML

    from seatune.platform.comparison_spec import ComparisonSpec
    from seatune.platform.spec import Spec

    kind = ComparisonSpec if job == "compare" else Spec
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    written = kind.without_defaults(spec)
    if spec.get("data") and (spec["stream"] is not None or spec["data"]["position"]):
        written["data"]["window"] = spec["data"]["window"]  # their usual one is another
    if (written.get("stream") or {}).get("output") == "forecasts.csv":  # the run's own
        del written["stream"]["output"]
    yaml.dump(written, text)
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    caption = f"Save the spec below as spec.yaml, in the folder of the original. It was run with {libraries}."
    if job == "search" and spec["search"]["schedule"] == "steady":
        caption += " The timing of results, and so the pruning and the later trials, may differ."
    return Part("reproduce", "Reproduce", caption, code=f"# seatune {job} spec.yaml\n{text.getvalue()}")
