import os
import subprocess
import sys

import pytest

from playout.common.files import write_atomically


def test_a_link_and_a_pipe_are_written_through_and_stay_what_they_are(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    write_atomically(link, b"new")
    assert (link.is_symlink(), (tmp_path / "target").read_bytes()) == (True, b"new")
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"through")
        assert (pipe.is_fifo(), reader.read()) == (True, b"through")


def test_the_longest_name_can_be_written(tmp_path):
    write_atomically(path := tmp_path / ("é" * 127), b"content")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"content")


def test_a_full_disk_names_the_file_and_leaves_its_old_content(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "kept").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*/kept'"):
        write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_path_with_accents_is_found_in_an_ascii_locale(tmp_path):
    (tmp_path / "é").write_text("found")
    program = "from playout.common.files import *; print(path_from_text('\\xe9').read_text())"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=ascii_only)
    assert output == b"found\n"
