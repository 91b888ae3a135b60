"""A trial's scene at any moment, from the states in its file."""

import bisect
import logging
from typing import Any

import mujoco
import numpy as np

from mjkin.errors import TrialError
from mjkin.trials.log import format, scenes
from mjkin.trials.log.file_reader import Contents
from mjkin.trials.log.format import Block
from mjkin.view.render.edits import VISIBLE_FIELDS, apply_edits, read_field

_COUNTERS = (*format.STAMP_NAMES, "sample", "scene", "take")
_SAME_INSTANT = 1e-7  # seconds
_REPLAYED = {*VISIBLE_FIELDS, "geom_rbound"}  # the latter is in files of mjkin 0.1.0

_log = logging.getLogger("mjkin")


class Replay:
    """Poses the scene at any moment. It holds one compiled scene at a time."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._entries = contents.index[format.STATES_TOPIC]
        elapsed, places = [], []
        for number, entry in enumerate(self._entries):
            block = contents.block(entry)
            usable = np.flatnonzero(_has_not_diverged(block))
            elapsed.append(block["elapsed"][usable])
            places.append(np.column_stack([np.full_like(usable, number), usable]))
        self._elapsed = np.maximum.accumulate(np.concatenate(elapsed))
        self._places = np.concatenate(places)  # of each state: its block, and its index there
        if not len(self._places):
            raise TrialError(
                "Every state in the trial has diverged. Its signals can still be read."
            )
        self._scene = -1
        self._model: Any = None
        # By field: the samples at which it changed, and its values from each on.
        self._edits: dict[str, tuple[list[int], list[Any]]] = {}

    def state_at(self, elapsed: float) -> tuple[mujoco.MjModel, mujoco.MjData]:
        index = self._index(elapsed)
        state = self._state(index)
        model = self._model_for(state)
        data = mujoco.MjData(model)
        for name in state.dtype.names:
            if name not in _COUNTERS and _fits(data, name, state[name]):
                getattr(data, name)[:] = state[name]
        data.time = state["time"]
        ahead = elapsed - state["elapsed"]
        following = self._state(min(index + 1, len(self._places) - 1))
        gap = following["elapsed"] - state["elapsed"]
        if _SAME_INSTANT < ahead < gap and following["take"] == state["take"] and model.nq:
            # Through the joint velocities, which is right for quaternions too.
            velocity = np.empty(model.nv)
            mujoco.mj_differentiatePos(model, velocity, gap, data.qpos, following["qpos"].copy())
            mujoco.mj_integratePos(model, data.qpos, velocity, ahead)
            data.time += ahead
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        return model, data

    def archive_at(self, elapsed: float) -> bytes:
        event = self._event(self._state(self._index(elapsed))["scene"])
        for warning in event.get("warnings", ()):
            _log.warning("%s", warning)
        return scenes.whole_archive(event, self._contents.attachments)

    def _state(self, index: int) -> Any:
        block, position = self._places[index]
        return self._contents.block(self._entries[block])[position]

    def _index(self, elapsed: float) -> int:
        return max(0, int(np.searchsorted(self._elapsed, elapsed + _SAME_INSTANT)) - 1)

    def _event(self, scene: int) -> dict[str, Any]:
        for event in self._contents.events:
            if event["kind"] == "scene" and event["scene"] == scene:
                return event
        raise TrialError(f"The trial's scene {scene} is missing. Its signals can still be read.")

    def _model_for(self, state: Any) -> mujoco.MjModel:
        if state["scene"] != self._scene:
            self._model = scenes.compiled(self._event(state["scene"]), self._contents.attachments)
            self._scene = state["scene"]
            self._gather_edits()
        for name, (samples, values) in self._edits.items():
            latest = bisect.bisect_right(samples, state["sample"]) - 1
            apply_edits(self._model, {name: values[latest]})
        return self._model

    def _gather_edits(self) -> None:
        self._edits = {}
        event = self._event(self._scene)
        scene_events = (each for each in self._contents.events if each["kind"] == "scene")
        later = (each["elapsed"] for each in scene_events if each["scene"] > self._scene)
        begin, end = event["elapsed"], next(later, np.inf)
        # A scene starts with all its fields. Another compilation is better off with its own.
        skips_first = event.get("layout") not in (None, scenes.layout_of(self._model))
        for entry in self._contents.index[format.EDITS_TOPIC]:
            if not begin <= entry.elapsed[0] <= end:
                continue
            block = self._contents.block(entry)
            name = (block.dtype.names or ())[-1]
            if block["scene"][0] != self._scene:
                continue
            if skips_first and not len(block := block[block["sample"] != event["sample"]]):
                continue
            if name not in _REPLAYED or not _fits(self._model, name, block[name][0]):
                _log.warning("This MuJoCo cannot replay the trial's edits to %s.", name)
                continue
            unedited = ([-1], [read_field(self._model, name).copy()])
            samples, values = self._edits.setdefault(name, unedited)
            samples.extend(block["sample"].tolist())
            values.extend(block[name].copy())


def _has_not_diverged(block: Block) -> Any:
    if "qpos" not in (block.dtype.names or ()):
        return np.ones(len(block), bool)
    return (np.abs(block["qpos"]) < mujoco.mjMAXVAL).all(axis=1)


def _fits(owner: Any, name: str, value: Any) -> bool:
    """Whether this version of MuJoCo still has the field that another one wrote."""
    try:
        return read_field(owner, name).shape == value.shape
    except AttributeError:
        return False
