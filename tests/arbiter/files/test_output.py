import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from arbiter.errors import ArbiterError
from arbiter.files.output import writing


def write(path):
    with writing(str(path)) as output:
        output.write(b"new")


def test_a_named_pipe_gets_the_bytes_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        write(pipe)
    assert (received.result(), pipe.is_fifo()) == (b"new", True)


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_link_is_written_through(tmp_path, target_exists):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    if target_exists:
        target.write_text("old")
    write(link)
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "backup").touch(0o600)
    write(path)
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (0o600, "new")


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (path := tmp_path / "backup").write_text("old")
    with pytest.raises(KeyboardInterrupt), writing(str(path)) as output:
        output.write(b"half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ArbiterError, match=r"cannot write .*nowhere/backup: No such file"):
        write(tmp_path / "nowhere" / "backup")
