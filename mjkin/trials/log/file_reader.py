"""Checks a trial file from its start, so that one with no end can be read too, and indexes it.

Blocks are not kept. They are decompressed again when they are asked for, so that the memory for
reading a part of a trial does not grow with its length.
"""

import collections
import io
import json
import logging
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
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
_CACHE_BYTES_IN_MEMORY = 80 << 20  # about a minute and a half of one robot at 1 kHz
_CACHE_BYTES_ON_DISK = 16 << 20

_log = logging.getLogger("mjkin")


class ChunkPlace(NamedTuple):
    """Where a chunk's record starts in the file, and the checksum that it must have."""

    start: int
    crc: int


class BlockEntry(NamedTuple):
    """Where a block's records are, and the first and last of their rows and times."""

    chunk: ChunkPlace
    offset: int
    length: int
    dtype: np.dtype[np.void]
    rows: tuple[int, int]
    elapsed: tuple[float, float]


@dataclass
class Contents:
    """A file's own records, with an index in place of its blocks.

    Attributes:
        source: The file's bytes, or its path if it is left on the disk.
        row_count: The number of steps.
    """

    source: bytes | Path
    metadata: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, bytes] = field(default_factory=dict)
    events: list[dict[str, Any]] = field(default_factory=list)
    index: dict[str, list[BlockEntry]] = field(
        default_factory=lambda: {topic: [] for topic in format.BLOCK_TOPICS}
    )
    row_count: int = 0
    complete: bool = False

    def __post_init__(self) -> None:
        self._cache: collections.OrderedDict[ChunkPlace, bytes] = collections.OrderedDict()

    def block(self, entry: BlockEntry) -> Block:
        """A read-only view. It keeps its whole chunk in memory, so copy what you keep."""
        data = self._cache.pop(entry.chunk, None) or self._read_chunk(entry.chunk)
        self.remember(entry.chunk, data)
        return np.frombuffer(data, entry.dtype, entry.length, entry.offset)

    def remember(self, place: ChunkPlace, data: bytes) -> None:
        """Cache a decompressed chunk, in place of those that were used longest ago."""
        room = _CACHE_BYTES_ON_DISK if isinstance(self.source, Path) else _CACHE_BYTES_IN_MEMORY
        self._cache[place] = data
        while len(self._cache) > 2 and sum(map(len, self._cache.values())) > room:
            self._cache.popitem(last=False)

    def open(self) -> BinaryIO:
        """The file, from its start."""
        return self.source.open("rb") if isinstance(self.source, Path) else io.BytesIO(self.source)

    def _read_chunk(self, place: ChunkPlace) -> bytes:
        try:
            with self.open() as file:
                file.seek(place.start + _RECORD_HEAD.size)
                chunk = Chunk.read(ReadDataStream(file))
            if chunk.uncompressed_crc != place.crc:
                raise ValueError("its checksums differ")
            return _decompressed(chunk)
        except Exception as error:
            raise TrialError(
                f"{self.source!s} changed while it was being read ({error}). Try again."
            ) from error


def read_file(path: Path, *, salvage: bool, in_memory: bool) -> Contents:
    """The contents of a trial file, as far as its last whole chunk.

    With `in_memory` the compressed file is kept, and may then be changed or deleted on the disk.
    """
    try:
        with path.open("rb") as file:
            start = file.read(len(MCAP0_MAGIC))
        if not MCAP0_MAGIC.startswith(start):
            raise TrialError(f"{path} is not a trial file: it does not begin as MCAP does.")
        if start != MCAP0_MAGIC:
            raise _too_short(path)
        contents = Contents(path.read_bytes() if in_memory else path)
        with contents.open() as file:
            _Indexer(path, file, contents).run(salvage)
    except OSError as error:
        raise TrialError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return contents


class _Indexer:
    """Fills a `Contents` in one pass over the file."""

    def __init__(self, path: Path, file: BinaryIO, contents: Contents) -> None:
        self._path, self._file, self._contents = path, file, contents
        self._size = file.seek(0, os.SEEK_END)
        self._topics: dict[int, str] = {}
        self._dtypes: dict[np.dtype[np.void], np.dtype[np.void]] = {}

    def run(self, salvage: bool) -> None:
        file, contents = self._file, self._contents
        start = file.seek(0)
        stream = StreamReader(
            file, emit_chunks=True, validate_crcs=True, record_size_limit=self._size
        )
        try:
            for record in stream.records:
                self._add_record(record, start)
                start = file.tell()
            contents.complete = True
        except TrialError:
            raise
        except Exception as error:  # bad bytes surface from mcap, zstd, struct, json and NumPy
            self._handle_failure(error, salvage)
        if not contents.metadata:
            raise self._not_a_trial()

    def _handle_failure(self, error: Exception, salvage: bool) -> None:
        """Raise, unless the file merely stops early or is to be salvaged."""
        file, rows = self._file, self._contents.row_count
        ran_out = file.tell() >= self._size or isinstance(error, RecordLengthLimitExceeded)
        file.seek(max(1, self._size - len(MCAP0_MAGIC)))
        cut_short = ran_out and file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC
        if not self._contents.index[format.STATES_TOPIC]:
            if cut_short:
                raise _too_short(self._path)
            raise TrialError(
                f"{self._path} is damaged at its start ({error}). Copy it again from its source."
            ) from error
        if not cut_short and not salvage:
            raise TrialError(
                f"{self._path} is damaged ({error}). Copy it again from its source, or use "
                f"salvage=True (--salvage in a command) for its first {rows} steps."
            ) from error
        cause = "was cut short, or is still being written" if cut_short else "is damaged"
        _log.warning("%s %s. Its first %d steps were read.", self._path, cause, rows)

    def _add_record(self, record: object, start: int) -> None:
        if isinstance(record, Metadata) and record.name == format.METADATA_NAME:
            self._check_version(int(record.metadata["format_version"]))
            self._contents.metadata = record.metadata
        elif isinstance(record, Attachment):
            self._contents.attachments[record.name] = record.data
        elif isinstance(record, Chunk):
            if not self._contents.metadata:
                raise self._not_a_trial()
            self._add_chunk(ChunkPlace(start, record.uncompressed_crc), _decompressed(record))

    def _add_chunk(self, place: ChunkPlace, data: bytes) -> None:
        """Steps over the ROS messages, which would take most of the time to parse."""
        self._contents.remember(place, data)
        end = 0
        while end < len(data):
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
                    self._add_block(topic, format.decode_block(data[start:end]), place, end)

    def _add_block(self, topic: str, block: Block, place: ChunkPlace, end: int) -> None:
        contents = self._contents
        if block.dtype.names == format.STAMP_NAMES:
            if block["row"][0] != contents.row_count:
                raise ValueError(f"steps are missing after row {contents.row_count}")
            contents.row_count += len(block)
        dtype = self._dtypes.setdefault(block.dtype, block.dtype)  # one copy, for it is large
        rows = int(block["row"].min()), int(block["row"].max())
        elapsed = float(block["elapsed"][0]), float(block["elapsed"][-1])
        entry = BlockEntry(place, end - block.nbytes, len(block), dtype, rows, elapsed)
        contents.index[topic].append(entry)

    def _check_version(self, version: int) -> None:
        if version > format.FORMAT_VERSION:
            raise TrialError(
                f"{self._path} has format version {version}, but this mjkin reads up to "
                f"{format.FORMAT_VERSION}. Upgrade mjkin."
            )

    def _not_a_trial(self) -> TrialError:
        return TrialError(
            f"{self._path} is an MCAP file, but not a trial file: TrialLog did not write it, or "
            "its start is damaged. The `mcap` package reads other MCAP files."
        )


def _decompressed(chunk: Chunk) -> bytes:
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    return stream.read(size)


def _too_short(path: Path) -> TrialError:
    return TrialError(
        f"{path} was cut short before any data. If it is a copy, copy it again from its source."
    )
