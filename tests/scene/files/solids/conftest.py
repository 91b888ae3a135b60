import pytest


@pytest.fixture(autouse=True)
def pieces_cache(tmp_path_factory, monkeypatch):
    """One cache of convex pieces for the run, so that the user's own is left alone."""
    folder = tmp_path_factory.getbasetemp() / "cache"
    monkeypatch.setattr("mjkin.scene.files.solids.coacd_runner.cache_folder", lambda: folder)
