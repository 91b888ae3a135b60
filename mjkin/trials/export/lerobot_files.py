"""The files of a LeRobot data set, format v3.0."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mjkin.closing import Closing
from mjkin.errors import TrialError
from mjkin.spatial import Array
from mjkin.trials.export.statistics import Statistics

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA_PATH = f"data/{_FILE}.parquet"
_EPISODES_PATH = f"meta/episodes/{_FILE}.parquet"
_VIDEO_PATH = f"videos/{{video_key}}/{_FILE}.mp4"
_FILES_PER_CHUNK = 1000
_EPISODES_PER_TABLE = 100
_INDEX_FEATURES = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
}
# LeRobot reads the tasks with pandas, and needs their text as the frame's index.
_TASKS_AS_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype}
        | {"metadata": None}
        for name, kind, dtype in [("task_index", "int64", "int64"), ("task", "unicode", "object")]
    ],
}


@dataclass
class EpisodeData:
    """All of an episode but its videos, which are written already.

    Attributes:
        source: Further columns for the table of episodes, which say where it came from.
        values: By feature, one row for each frame.
        pixels: By image feature, the statistics of its colours, from 0 to 1.
    """

    task: str
    source: dict[str, Any]
    values: dict[str, Array]
    pixels: dict[str, Statistics]


def video_path(folder: Path, feature: str, episode: int) -> Path:
    """Each episode has a video file of its own, so that episodes can be filmed side by side."""
    return _new_file(folder, _VIDEO_PATH, episode, video_key=feature)


class DatasetWriter(Closing):
    """Takes episodes in order, and holds at most one table of their descriptions in memory."""

    def __init__(
        self,
        folder: Path,
        fps: int,
        names: Mapping[str, list[str]],
        image_sizes: Mapping[str, tuple[int, int]],
    ) -> None:
        self._arrow, self._parquet = _import_pyarrow()
        self._folder, self._fps, self._image_sizes = folder, fps, image_sizes
        self._features = _feature_descriptions(fps, names, image_sizes)
        sizes = {name: feature["shape"][-1] for name, feature in self._features.items()}
        self._totals = {name: Statistics(size, seed=0) for name, size in sizes.items()}
        self._tasks: dict[str, int] = {}
        self._descriptions: list[dict[str, Any]] = []
        self._data: Any = None  # the Parquet file of frames that is being written
        self._episodes = self._frames = 0

    def add(self, episode: EpisodeData) -> None:
        """Write the next episode."""
        columns = self._columns(episode)
        table = self._arrow.table({name: self._array(column) for name, column in columns.items()})
        if self._data is None:
            path = _new_file(self._folder, _DATA_PATH, self._episodes // _EPISODES_PER_TABLE)
            self._data = self._parquet.ParquetWriter(path, table.schema)
        self._data.write_table(table)
        statistics = dict(episode.pixels)
        for name, column in columns.items():
            statistics[name] = Statistics(column[0].size, seed=self._episodes)
            statistics[name].add(column)
        for name, each in statistics.items():
            self._totals[name].merge(each)
        self._descriptions.append(self._description(episode, len(table), statistics))
        self._episodes += 1
        self._frames += len(table)
        if len(self._descriptions) == _EPISODES_PER_TABLE:
            self._end_tables()

    def finish(self) -> None:
        """Write the rest. `info.json` comes last, and without it a folder is no data set."""
        self._end_tables()
        meta = self._folder / "meta"
        tasks = self._arrow.table(
            {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        )
        tasks = tasks.replace_schema_metadata({"pandas": json.dumps(_TASKS_AS_PANDAS)})
        self._parquet.write_table(tasks, meta / "tasks.parquet")
        statistics = self._summaries(self._totals, self._frames)
        (meta / "stats.json").write_text(json.dumps(statistics, indent=2))
        info = {
            "codebase_version": "v3.0",
            "robot_type": None,
            "fps": self._fps,
            "total_episodes": self._episodes,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "splits": {"train": f"0:{self._episodes}"},
            "chunks_size": _FILES_PER_CHUNK,
            "data_files_size_in_mb": 100,  # these two guide LeRobot when it adds episodes
            "video_files_size_in_mb": 200,
            "data_path": _DATA_PATH,
            "video_path": _VIDEO_PATH if self._image_sizes else None,
            "features": self._features,
        }
        (meta / "info.json").write_text(json.dumps(info, indent=2))

    def close(self) -> None:
        data, self._data = self._data, None
        if data is not None:
            data.close()

    def _columns(self, episode: EpisodeData) -> dict[str, Any]:
        columns: dict[str, Any] = {
            name: values.astype(np.float32) for name, values in episode.values.items()
        }
        frames = np.arange(len(next(iter(columns.values()))))
        task = self._tasks.setdefault(episode.task, len(self._tasks))
        return columns | {
            "timestamp": (frames / self._fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, self._episodes),
            "index": self._frames + frames,
            "task_index": np.full_like(frames, task),
        }

    def _array(self, column: Any) -> Any:
        """LeRobot stores a feature of one number as a scalar, and a longer one as a list."""
        numbers, size = self._arrow.array(column.ravel()), column[0].size
        return numbers if size == 1 else self._arrow.FixedSizeListArray.from_arrays(numbers, size)

    def _description(
        self, episode: EpisodeData, length: int, statistics: Mapping[str, Statistics]
    ) -> dict[str, Any]:
        row = {"episode_index": self._episodes, "tasks": [episode.task], "length": length}
        row |= {"dataset_from_index": self._frames, "dataset_to_index": self._frames + length}
        table = _file_indices(self._episodes // _EPISODES_PER_TABLE)
        groups: dict[str, dict[str, Any]] = {"data": table, "meta/episodes": table}
        times = {"from_timestamp": 0.0, "to_timestamp": length / self._fps}
        for name in self._image_sizes:
            groups[f"videos/{name}"] = _file_indices(self._episodes) | times
        for name, summary in self._summaries(statistics, length).items():
            groups[f"stats/{name}"] = summary
        groups["source"] = episode.source
        return row | {
            f"{g}/{key}": value for g, own in groups.items() for key, value in own.items()
        }

    def _summaries(self, statistics: Mapping[str, Statistics], frames: int) -> dict[str, Any]:
        summaries = {}
        for name, each in statistics.items():
            shape = (3, 1, 1) if name in self._image_sizes else -1
            summary = {key: value.reshape(shape).tolist() for key, value in each.summary().items()}
            summaries[name] = summary | {"count": [frames]}
        return summaries

    def _end_tables(self) -> None:
        self.close()
        if self._descriptions:
            number = (self._episodes - 1) // _EPISODES_PER_TABLE
            table = self._arrow.Table.from_pylist(self._descriptions)
            self._parquet.write_table(table, _new_file(self._folder, _EPISODES_PATH, number))
            self._descriptions.clear()


def _feature_descriptions(
    fps: int, names: Mapping[str, list[str]], image_sizes: Mapping[str, tuple[int, int]]
) -> dict[str, dict[str, Any]]:
    features: dict[str, dict[str, Any]] = {
        feature: {"dtype": "float32", "shape": [len(own)], "names": own}
        for feature, own in names.items()
    }
    for feature, (width, height) in image_sizes.items():
        video = {"height": height, "width": width, "channels": 3, "fps": fps}
        encoding = {"codec": "h264", "pix_fmt": "yuv420p"}
        features[feature] = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": value for key, value in (video | encoding).items()}
            | {"is_depth_map": False, "has_audio": False},
        }
    for feature, dtype in _INDEX_FEATURES.items():
        features[feature] = {"dtype": dtype, "shape": [1], "names": None}
    return features


def _import_pyarrow() -> tuple[Any, Any]:
    """pyarrow and its Parquet module. They are optional, and slow to import."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise TrialError("Exporting a data set needs pyarrow: pip install pyarrow") from None
    return pyarrow, pyarrow.parquet


def _file_indices(number: int) -> dict[str, Any]:
    chunk, file = divmod(number, _FILES_PER_CHUNK)
    return {"chunk_index": chunk, "file_index": file}


def _new_file(folder: Path, pattern: str, number: int, **keys: str) -> Path:
    path = folder / pattern.format(**_file_indices(number), **keys)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
