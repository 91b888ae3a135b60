import pytest


@pytest.fixture
def tmp_path(tmp_path):
    """So deep that the search for a missing file never finds another test's."""
    folder = tmp_path / "1" / "2" / "3" / "4"
    folder.mkdir(parents=True)
    return folder
