"""Reads an exported data set back, by the paths that its own files give."""

import json

import imageio.v2 as imageio
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


class Dataset:
    def __init__(self, folder):
        self.folder = folder
        self.info = json.loads((folder / "meta/info.json").read_text())
        self.stats = json.loads((folder / "meta/stats.json").read_text())
        self.tasks = pq.read_table(folder / "meta/tasks.parquet")["task"].to_pylist()
        tables = map(pq.read_table, sorted(folder.glob("meta/episodes/*/*.parquet")))
        self.episodes = pa.concat_tables(tables).to_pylist()

    def column(self, episode, name):
        table = pq.read_table(self._path("data_path", episode, "data")).to_pydict()
        return np.array(table[name])[np.equal(table["episode_index"], episode)]

    def pictures(self, episode, camera):
        key = f"observation.images.{camera}"
        path = self._path("video_path", episode, f"videos/{key}", video_key=key)
        return np.array(imageio.mimread(path))

    def _path(self, kind, episode, group, **keys):
        row = self.episodes[episode]
        keys |= {name: row[f"{group}/{name}"] for name in ("chunk_index", "file_index")}
        return self.folder / self.info[kind].format(**keys)
