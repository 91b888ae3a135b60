"""Buffers a trial's records, and writes them to its MCAP file one whole chunk at a time."""

import collections
import contextlib
import json
import operator
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from mcap.writer import Writer

from mjkin.errors import TrialError
from mjkin.interrupts import uninterrupted
from mjkin.trials.log import format
from mjkin.trials.log.format import Block, nanoseconds
from mjkin.trials.log.ros_messages import RosTopic


@dataclass(frozen=True, eq=False)
class Layout:
    """What kind of record some bytes are, and where they go."""

    topic: str
    dtype: np.dtype[np.void]
    ros_topics: Sequence[RosTopic] = ()


Record: TypeAlias = tuple[Layout, bytes]
_Message: TypeAlias = tuple[int, int, bytes]  # time, channel, data


class FileWriter:
    """Add to `steps`, `records` and `values`, then `flush()`. It never refers to the `Env`."""

    def __init__(
        self, path: Path, overwrite: bool, metadata: Mapping[str, str], ros_rate: float | None
    ) -> None:
        self.path = path
        self.closed = False
        self.steps: list[list[Record]] = []  # one append each, which Ctrl-C cannot cut in two
        self.records: list[Record] = []
        self.values: dict[tuple[str, bytes], Record] = {}  # by name and stamp: the last counts
        self.steps_written = 0
        self._events: list[dict[str, Any]] = []
        self._ros_rate = ros_rate
        self._last_ros_tick: dict[Layout, int] = {}
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("wb" if overwrite else "xb")
        except OSError as error:
            raise refusal(path, error) from None
        with self._writing():
            self._mcap = Writer(self._file, chunk_size=sys.maxsize, enable_data_crcs=True)
            self._mcap.start()
            version = {"format_version": str(format.FORMAT_VERSION)}
            self._mcap.add_metadata(format.METADATA_NAME, {**version, **metadata})

    @property
    def next_row(self) -> int:
        return self.steps_written + len(self.steps)

    def add_event(self, kind: str, time: float, elapsed: float, **details: Any) -> None:
        stamp = {"row": self.next_row, "time": time, "elapsed": elapsed}
        self._events.append({"kind": kind, **stamp, **details})

    def attach(self, name: str, data: bytes, elapsed: float) -> None:
        with self._writing():
            self._mcap.add_attachment(0, int(nanoseconds(elapsed)), name, "application/zip", data)

    def flush(self) -> None:
        """Hand all that is buffered to the operating system, where a killed process leaves it."""
        with self._writing():
            messages = [*self._event_messages(), *self._block_messages()]
            for time, channel, data in sorted(messages, key=operator.itemgetter(0)):
                self._mcap.add_message(channel, time, data, time)
            self._mcap.flush()
            self.steps_written += len(self.steps)
            for buffer in (self.steps, self.records, self.values, self._events):
                buffer.clear()

    def close(self) -> None:
        if self.closed:
            return
        with self._writing():
            self.flush()
            self._mcap.finish()
            self._file.close()
            self.closed = True

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """A write that fails ends the file there, so that all before it stays readable."""
        with uninterrupted():
            try:
                yield
            except BaseException as error:
                self.closed = True
                with contextlib.suppress(OSError):
                    self._file.close()
                if isinstance(error, OSError):
                    raise TrialError(
                        f"Writing {self.path} failed: {error.strerror}. The log has stopped; "
                        "what was written before can be loaded."
                    ) from error
                raise

    def _event_messages(self) -> Iterator[_Message]:
        for event in self._events:
            channel = self._channel(format.EVENTS_TOPIC, "json")
            yield int(nanoseconds(event["elapsed"])), channel, json.dumps(event).encode()

    def _block_messages(self) -> Iterator[_Message]:
        by_layout = collections.defaultdict(list)
        for records in (*self.steps, self.records, self.values.values()):
            for layout, data in records:
                by_layout[layout].append(data)
        for layout, rows in by_layout.items():
            block = np.frombuffer(b"".join(rows), layout.dtype)
            start = int(nanoseconds(block["elapsed"][0]))
            yield start, self._channel(layout.topic, "npy"), format.encode_block(block)
            if layout.ros_topics and self._ros_rate:
                yield from self._ros_messages(layout, block, self._ros_rate)

    def _ros_messages(self, layout: Layout, block: Block, rate: float) -> Iterator[_Message]:
        ticks = np.floor(block["elapsed"] * rate + format.TICK_ROUNDING).astype(np.int64)
        due = block[np.diff(ticks, prepend=self._last_ros_tick.get(layout, -1)) > 0]
        self._last_ros_tick[layout] = ticks[-1]
        times = nanoseconds(due["elapsed"]).tolist()
        for topic in layout.ros_topics:
            channel = self._channels.get(topic.name) or self._ros_channel(topic)
            for time, data in zip(times, topic.messages(due), strict=True):
                yield time, channel, data

    def _ros_channel(self, topic: RosTopic) -> int:
        name, definition = topic.schema()
        if name not in self._schemas:
            self._schemas[name] = self._mcap.register_schema(name, "ros2msg", definition)
        return self._channel(topic.name, "cdr", self._schemas[name])

    def _channel(self, topic: str, encoding: str, schema: int = 0) -> int:
        if topic not in self._channels:
            self._channels[topic] = self._mcap.register_channel(topic, encoding, schema)
        return self._channels[topic]


def refusal(path: Path, error: OSError) -> TrialError:
    """Why a new file cannot be made at `path`."""
    if isinstance(error, FileExistsError) and path.is_file():
        return TrialError(f"{path} already exists. Use another name, or pass overwrite=True.")
    return TrialError(f"Cannot write {path}: {error.strerror}. Choose another path.")
