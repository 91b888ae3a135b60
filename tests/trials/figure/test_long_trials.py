import tracemalloc

import numpy as np
import pytest

import mjkin
from tests.trials import rigs


def write_trial(path, count):
    """A sine with two spikes of one step each, and 2 kB of ballast in every row."""
    with mjkin.Env(rigs.scene(robots=[], objects=[])) as env, mjkin.TrialLog(env, path) as log:
        for k in range(count):
            log.record("wave", {1234: 5.0, count - 1: -7.0}.get(k, np.sin(k / 500)))
            log.record("phase", "blip" if k == 4321 else "steady")
            log.record("ballast", np.full(250, float(k)))
            env.step()
    return path


@pytest.fixture(scope="module")
def long_trial(tmp_path_factory):
    return write_trial(tmp_path_factory.mktemp("long") / "run.mcap", 20_001)


def test_curves_are_thinned_and_keep_their_peaks(long_trial, caplog):
    wave, phase = (axes.lines[0] for axes in mjkin.plot_trial(long_trial).axes)
    assert "'ballast'" in caplog.text
    time, values = wave.get_data()
    assert len(time) < 5000 and (np.diff(time) > 0).all()
    assert (values.max(), time[values.argmax()]) == pytest.approx((5, 1234 * 0.002))
    assert (values.min(), time[values.argmin()]) == pytest.approx((-7, 40))
    assert len(phase.get_xdata()) < 20 and list(phase.get_ydata()).count("blip") == 1


def test_the_trial_is_never_whole_in_memory(long_trial, monkeypatch):
    monkeypatch.setattr("mjkin.trials.log.file_reader._CACHE_BYTES_ON_DISK", 0)
    mjkin.plot_trial(long_trial, signals=["wave"], end=0.1)  # imports matplotlib
    tracemalloc.start()
    try:
        mjkin.plot_trial(long_trial, signals=["wave"])
        assert tracemalloc.get_traced_memory()[1] < 12e6  # the rows take 40 MB
    finally:
        tracemalloc.stop()
