import os
import subprocess
import sys

import pytest

from mjkin import TrialError
from mjkin.paths import Claim, atomic_write


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def write(path, text="new"):
    with atomic_write(path, TrialError) as staged:
        staged.write_text(text)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(TrialError, match="No space"), atomic_write(path, TrialError) as staged:
        staged.write_text("ha")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_links_permissions_and_pipes_are_kept(path, tmp_path):
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    write(tmp_path / "link")
    assert path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o640
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write(tmp_path / "pipe")
        assert pipe.read() == "new"


def test_a_claim_holds_under_any_name_until_it_is_released(path, tmp_path):
    os.link(path, tmp_path / "alias")
    claim = Claim(path, TrialError)
    for attempt in (write, lambda name: Claim(name, TrialError, take_over=True)):
        with pytest.raises(TrialError, match="is writing"):
            attempt(tmp_path / "alias")
    with claim.replacing() as staged:
        staged.write_text("mine")
    with pytest.raises(TrialError, match="is writing"):
        write(path)
    assert path.read_text() == "mine"
    claim.release()
    write(path)


def test_a_claim_holds_across_processes_and_ends_with_its_own_not_with_a_forked_child(path):
    script = """
import os, pathlib, sys
from mjkin.paths import Claim
claim = Claim(pathlib.Path(sys.argv[1]), ValueError)
if os.fork() == 0:
    claim.release()
    print(flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as holder:
        assert holder.stdout.readline()
        with pytest.raises(TrialError, match="is writing"):
            Claim(path, TrialError)
        holder.kill()
        holder.wait()
        Claim(path, TrialError).release()
    assert path.read_text() == "old"


def test_an_unused_claim_leaves_no_file(tmp_path):
    Claim(tmp_path / "new", TrialError).release()
    assert not list(tmp_path.iterdir())


def test_only_a_trial_replaces_a_trial(path):
    path.write_bytes(b"\x89MCAP0\r\n")
    for attempt in (write, lambda name: Claim(name, TrialError)):
        with pytest.raises(TrialError, match="is a trial file"):
            attempt(path)
    Claim(path, TrialError, is_trial=True).release()
