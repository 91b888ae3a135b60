"""A sweep's folder: results appended as they arrive, and the table made from them."""

import contextlib
import json
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mjkin.errors import TrialError
from mjkin.interrupts import uninterrupted
from mjkin.paths import Claim, atomic_write, checked_path
from mjkin.scene.specs import FilePath
from mjkin.trials.spreadsheet import write_records
from mjkin.trials.sweeps import values

FORMAT_VERSION = 1
JOURNAL_NAME = "results.jsonl"
TABLE_NAME = "results.csv"
STATUS, ERROR = "trial_status", "trial_error"
_FORMAT = "mjkin-sweep"

_log = logging.getLogger("mjkin")


class Journal:
    """What a folder holds: `records` by trial key, and the `plan`, the last sweep's keys."""

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self.plan: list[str] = []
        self.records: dict[str, dict[str, Any]] = {}
        # What follows the last newline is a write that was cut short.
        header, *lines = content.split(b"\n")[:-1] or [b""]
        self._check(header)
        for number, line in enumerate(lines, start=2):
            match _parsed(line):
                case {"plan": list(plan)}:
                    self.plan = plan
                case {"key": str(key), "param": dict(), "status": str()} as record:
                    self.records[key] = record
                case _:
                    _log.warning("Line %d of %s is damaged, and is left out.", number, path)

    def _check(self, header: bytes) -> None:
        match _parsed(header):
            case {"format": name, "version": int(version)} if name == _FORMAT:
                if version > FORMAT_VERSION:
                    raise TrialError(
                        f"{self.path} has format version {version}, but this mjkin reads up to "
                        f"{FORMAT_VERSION}. Upgrade mjkin."
                    )
            case _:
                raise TrialError(
                    f"{self.path} was not written by mjkin.sweep, or its first line is damaged. "
                    "Use another folder."
                )

    def rows(self) -> list[dict[str, Any]]:
        """The finished trials of the plan, in its order."""
        records = [self.records[key] for key in self.plan if key in self.records]
        return [row_of(_decoded(record["param"]), record) for record in records]


class OpenJournal(Journal):
    """A journal that this process alone may add to."""

    def __init__(self, path: Path, descriptor: int) -> None:
        self._descriptor = descriptor
        with open(descriptor, "rb", closefd=False) as file:
            content = file.read()
        if not content:
            content = _line({"format": _FORMAT, "version": FORMAT_VERSION})
            self._write(content)
        super().__init__(path, content)
        os.ftruncate(descriptor, content.rfind(b"\n") + 1)

    def set_plan(self, keys: list[str]) -> None:
        if keys != self.plan:
            self._write(_line({"plan": keys}))
            self.plan = keys

    def add(self, record: dict[str, Any]) -> None:
        self._write(_line(record))
        self.records[record["key"]] = record

    def _write(self, data: bytes) -> None:
        with open(self._descriptor, "ab", closefd=False) as file:
            file.write(data)
        os.fsync(self._descriptor)

    def write_table(self) -> None:
        with atomic_write(self.path.with_name(TABLE_NAME), TrialError) as staged:
            write_records(staged, self.rows())


@contextlib.contextmanager
def open_journal(out: Path) -> Iterator[OpenJournal]:
    """Make or resume a sweep's folder. Its table is written on the way out, whatever happened."""
    path = out / JOURNAL_NAME
    if path.with_name(TABLE_NAME).exists() and not path.exists():
        raise TrialError(
            f"{path.with_name(TABLE_NAME)} exists with no {JOURNAL_NAME} beside it, and the sweep "
            "would replace it. Move it, or use another folder."
        )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as closing:
            with uninterrupted():
                closing.callback(Claim(path, TrialError, writer="sweep").release)
                file = closing.enter_context(path.open("a+b", buffering=0))
                file.seek(0)
                journal = OpenJournal(path, file.fileno())
                closing.callback(journal.write_table)
            yield journal
    except OSError as error:
        raise TrialError(
            f"The sweep cannot write to {path.parent}: {error}. "
            "`out` must be a folder that can be written to and has room."
        ) from error


def load_sweep(out: FilePath) -> list[dict[str, Any]]:
    """The finished trials of the last sweep into the folder `out`, which may still be running.

    The rows are those that `sweep` returns, except that parameters come back as plain data:
    a tuple as a list, a class as its name, a dataclass as a dict.
    """
    path = checked_path(out, TrialError, "results") / JOURNAL_NAME
    try:
        return Journal(path, path.read_bytes()).rows()
    except OSError as error:
        raise TrialError(
            f"Cannot read {path}: {error.strerror}. Give the folder that was the sweep's `out`."
        ) from None


def row_of(param: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's parameters, status and results, side by side."""
    row = {**param, STATUS: record["status"], ERROR: record.get("error", "")}
    results = record.get("result", {})
    for name, value in results.items():
        if name in record["param"] and record["param"][name] == value:
            continue
        column = name
        while column in row or (column != name and column in results):
            column = f"result_{column}"
        row[column] = values.decode(value)
    return row


def _decoded(by_name: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values.decode(value) for name, value in by_name.items()}


def _line(data: Mapping[str, Any]) -> bytes:
    return json.dumps(data, allow_nan=False).encode() + b"\n"


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
