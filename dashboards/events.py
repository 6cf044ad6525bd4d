"""TensorBoard's event files. The usual writers start a thread for each run, and here each trial is a run."""

import re
import struct
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import google_crc32c
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.compat.proto.types_pb2 import DT_STRING
from tensorboard.plugins.custom_scalar import layout_pb2

PREFIX = "events.out.tfevents."


def record(event: Event) -> bytes:
    """TensorBoard's own framing works its checksums out in Python, which would cost more than all else in a trial."""
    content = event.SerializeToString()
    length = struct.pack("<Q", len(content))
    return length + _checksum(length) + content + _checksum(content)


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def new_events(folder: Path, afresh: bool = False) -> BinaryIO:
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in list(folder.glob(f"{PREFIX}*")) if afresh else ():
        earlier.unlink()
    file = (folder / f"{PREFIX}{time.time_ns()}").open("wb")
    file.write(record(Event(wall_time=time.time(), file_version="brain.Event:2")))
    return file


def scalars(when: float, step: int, values: Mapping[str, float | None]) -> bytes:
    event = Event(wall_time=when, step=step)
    for tag, value in values.items():
        if value is not None:
            event.summary.value.add(tag=tag, simple_value=value)
    return record(event)


def image(step: int, tag: str, png: bytes) -> bytes:
    width, height = struct.unpack(">II", png[16:24])
    value = Summary.Value(tag=tag, image=Summary.Image(width=width, height=height, encoded_image_string=png))
    return record(Event(wall_time=time.time(), step=step, summary=Summary(value=[value])))


def layout(title: str, charts: Mapping[str, Iterable[str]]) -> bytes:
    """The Custom Scalars tab: for each chart, the tags that it draws together."""
    category = layout_pb2.Category(title=title)
    for name, tags in charts.items():
        category.chart.add(title=name).multiline.tag.extend(f"^{re.escape(tag)}$" for tag in tags)
    tensor = TensorProto(dtype=DT_STRING, string_val=[layout_pb2.Layout(category=[category]).SerializeToString()])
    owner = SummaryMetadata(plugin_data=SummaryMetadata.PluginData(plugin_name="custom_scalars"))
    value = Summary.Value(tag="custom_scalars__config__", metadata=owner, tensor=tensor)
    return record(Event(wall_time=time.time(), summary=Summary(value=[value])))
