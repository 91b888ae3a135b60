"""CSV files in which text stays text."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

from mjkin.errors import TrialError
from mjkin.paths import atomic_write
from mjkin.spatial import quat_of

_MOST_COLUMNS_PER_VALUE = 64
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_READ_AS_TEXT = re.compile(
    r"""[\t\r\n'] | \s*[=+\-@＝＋－＠]
    | \s*(true|false)\s*$
    | [\s$€£(.,]*\d[\d\s.,:/%)e+\-]*([ap]m)?\s*$
    | \s*(\d+[\s/-]*)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\s/-]*\d[\d\s,/-]*$
    | \s*\d+[\s/-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\s*$""",
    re.IGNORECASE | re.VERBOSE,
)


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]], *, ascii_only: bool
) -> None:
    """Write numbers in full, and put an apostrophe before text that would be misread."""
    # Excel needs the byte order mark to see UTF-8; plainer readers are better off without it.
    encoding = "utf-8" if ascii_only else "utf-8-sig"
    with (
        atomic_write(path, TrialError) as staged,
        staged.open("w", newline="", encoding=encoding, errors="backslashreplace") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        for row in itertools.chain([header], rows):
            writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])


def _as_text(cell: str) -> str:
    return f"'{cell}" if _NOT_READ_AS_TEXT.match(cell) else cell


def column_names(name: str, shape: tuple[int, ...]) -> list[str]:
    """One name per element of an array, in C order: `q[0]`, `q[1]`, ..."""
    return [name + "".join(f"[{i}]" for i in index) for index in np.ndindex(shape)]


def write_records(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    """One row per record, with short vectors and dicts spread over columns."""
    flat = [
        dict(cell for name, value in record.items() for cell in _cells(name, value))
        for record in records
    ]
    header = list(dict.fromkeys(name for record in flat for name in record))
    rows = [[record.get(name) for name in header] for record in flat]
    texts = (cell for cell in itertools.chain(header, *rows) if isinstance(cell, str))
    write_csv(path, header, rows, ascii_only=all(text.isascii() for text in texts))


def _cells(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    value = _plain(value) if isinstance(value, pin.SE3 | np.ndarray) else value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _cells(f"{name}.{key}", item)
    elif not isinstance(value, list):
        yield name, value
    else:
        cells = (cell for i, item in enumerate(value) for cell in _cells(f"{name}[{i}]", item))
        first = list(itertools.islice(cells, _MOST_COLUMNS_PER_VALUE + 1))
        if len(first) > _MOST_COLUMNS_PER_VALUE:
            yield name, json.dumps(value, default=_plain)
        else:
            yield from first


def _plain(value: Any) -> Any:
    if isinstance(value, pin.SE3):
        return [*value.translation.tolist(), *quat_of(value).tolist()]
    return value.tolist()
