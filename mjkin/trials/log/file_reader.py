"""Reads a trial file from its start, so that one with no end can be read too."""

import io
import json
import logging
import mmap
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcap.data_stream import ReadDataStream
from mcap.exceptions import RecordLengthLimitExceeded
from mcap.opcode import Opcode
from mcap.records import Attachment, Channel, Chunk, Metadata
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from mjkin.errors import TrialError
from mjkin.trials.log import format
from mjkin.trials.log.format import Block

_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<HIQQ")  # channel, sequence, two times

_log = logging.getLogger("mjkin")


@dataclass
class Contents:
    """All of mjkin's own records in a file."""

    metadata: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, bytes] = field(default_factory=dict)
    events: list[dict[str, Any]] = field(default_factory=list)
    blocks: dict[str, list[Block]] = field(
        default_factory=lambda: {topic: [] for topic in format.BLOCK_TOPICS}
    )
    complete: bool = False


def read_file(path: Path, salvage: bool) -> Contents:
    """The contents of a trial file, as far as its last whole chunk."""
    try:
        with path.open("rb") as file:
            start = file.read(len(MCAP0_MAGIC))
            if not MCAP0_MAGIC.startswith(start):
                raise TrialError(f"{path} is not a trial file: it does not begin as MCAP does.")
            if start != MCAP0_MAGIC:
                raise _too_short(path)
            # Unlike a file, a map allocates no more than it holds when a length is damaged.
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                return _Reader(path, mapped).read(salvage)
    except OSError as error:
        raise TrialError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


class _Reader:
    def __init__(self, path: Path, mapped: Any) -> None:
        self._path = path
        self._mapped = mapped
        self._contents = Contents()
        self._topics: dict[int, str] = {}
        self._rows = 0

    def read(self, salvage: bool) -> Contents:
        mapped, contents = self._mapped, self._contents
        stream = StreamReader(
            mapped, emit_chunks=True, validate_crcs=True, record_size_limit=len(mapped)
        )
        try:
            for record in stream.records:
                self._take(record)
            contents.complete = True
        except TrialError:
            raise
        except Exception as error:  # bad bytes surface from mcap, zstd, struct, json and NumPy
            self._judge(error, salvage)
        if not contents.metadata:
            raise self._foreign()
        return contents

    def _judge(self, error: Exception, salvage: bool) -> None:
        """Raise, unless the file merely stops early or is to be salvaged."""
        mapped = self._mapped
        has_end = mapped.rfind(MCAP0_MAGIC, len(mapped) - len(MCAP0_MAGIC)) > 0
        ran_out = mapped.tell() == len(mapped) or isinstance(error, RecordLengthLimitExceeded)
        cut_short = ran_out and not has_end
        if not self._contents.blocks[format.STATES_TOPIC]:
            if cut_short:
                raise _too_short(self._path)
            raise TrialError(
                f"{self._path} is damaged at its start ({error}). Copy it again from its source."
            ) from error
        if not cut_short and not salvage:
            raise TrialError(
                f"{self._path} is damaged ({error}). Copy it again from its source, or use "
                f"salvage=True (--salvage in a command) for its first {self._rows} steps."
            ) from error
        cause = "was cut short, or is still being written" if cut_short else "is damaged"
        _log.warning("%s %s. Its first %d steps were read.", self._path, cause, self._rows)

    def _take(self, record: object) -> None:
        if isinstance(record, Metadata) and record.name == format.METADATA_NAME:
            self._check_version(int(record.metadata["format_version"]))
            self._contents.metadata = record.metadata
        elif isinstance(record, Attachment):
            self._contents.attachments[record.name] = record.data
        elif isinstance(record, Chunk):
            if not self._contents.metadata:
                raise self._foreign()
            self._take_chunk(record)

    def _take_chunk(self, chunk: Chunk) -> None:
        """Steps over the ROS messages, which would take most of the time to parse."""
        stream, size = get_chunk_data_stream(chunk, validate_crc=True)
        data, end = stream.read(size), 0
        while end < size:
            opcode, length = _RECORD_HEAD.unpack_from(data, end)
            start = end + _RECORD_HEAD.size
            end = start + length
            if opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(io.BytesIO(data[start:end])))
                self._topics[channel.id] = channel.topic
            elif opcode == Opcode.MESSAGE:
                topic = self._topics[_MESSAGE_HEAD.unpack_from(data, start)[0]]
                start += _MESSAGE_HEAD.size
                if topic == format.EVENTS_TOPIC:
                    self._contents.events.append(json.loads(data[start:end]))
                elif topic in format.BLOCK_TOPICS:
                    self._take_block(topic, format.decode_block(data[start:end]))

    def _take_block(self, topic: str, block: Block) -> None:
        if block.dtype.names == format.STAMP_NAMES:
            if block["row"][0] != self._rows:
                raise ValueError(f"steps are missing after row {self._rows}")
            self._rows += len(block)
        self._contents.blocks[topic].append(block)

    def _check_version(self, version: int) -> None:
        if version > format.FORMAT_VERSION:
            raise TrialError(
                f"{self._path} has format version {version}, but this mjkin reads up to "
                f"{format.FORMAT_VERSION}. Upgrade mjkin."
            )

    def _foreign(self) -> TrialError:
        return TrialError(
            f"{self._path} is an MCAP file, but not a trial file: TrialLog did not write it, or "
            "its start is damaged. The `mcap` package reads other MCAP files."
        )


def _too_short(path: Path) -> TrialError:
    return TrialError(
        f"{path} was cut short before any data. If it is a copy, copy it again from its source."
    )
