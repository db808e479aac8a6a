"""A command's outputs appear together or not at all, wherever they go."""

import errno
import os
import socket
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from cheeger.io.atomic import STANDARD_OUTPUT, _descriptor, write_together

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and limits on the size of files")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text("source,target\na,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n")
    Path("old.json").write_text("old")


def partition(options, largest_file=-1, stdout=subprocess.DEVNULL):
    """Return the status and what was said on standard error."""
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({largest_file}, {largest_file}));"
        "from cheeger.cli import main; main()"
    )
    command = [sys.executable, "-B", "-c", script, "partition", "g.csv", "-k", "2", *options.split()]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    return done.returncode, [line for line in done.stderr.splitlines() if "Compiling" not in line]


def assert_nothing_changed():
    assert sorted(os.listdir()) == ["g.csv", "old.json"]
    assert Path("old.json").read_text() == "old"


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_may_be_a_socket(name):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert partition(f"-o {name}", stdout=theirs)[0] == 0
        assert ours.recv(1000).startswith(b"vertex,cluster\na,")


def test_standard_output_is_recognised_in_a_windows_path():
    assert _descriptor(PureWindowsPath(STANDARD_OUTPUT)) == 1


@pytest.mark.parametrize("options", ["-o /dev/full --save old.json", "-o old.json --save /dev/full"])
def test_a_full_device_leaves_the_other_output_alone(options):
    message = "cheeger: error: /dev/full: No space left on device; free some space, or write to another place"
    assert partition(options) == (2, [message])
    assert_nothing_changed()


@pytest.mark.parametrize("options", ["-o new.parquet", "-o new.csv", "--save old.json", "--report new.html"])
def test_a_failed_write_names_its_file_in_one_line(options):
    status, (message,) = partition(options, largest_file=20)
    assert status == 2
    assert message.startswith(f"cheeger: error: {options.split()[1]}: File too large")
    assert_nothing_changed()


def test_a_full_standard_output_is_one_line_of_error():
    with open("/dev/full", "wb") as full:
        status, (message,) = partition("", stdout=full)
    assert status == 2
    assert "No space left on device" in message


def test_a_failed_rename_takes_back_those_before_it(monkeypatch):
    replace = Path.replace

    def refuse_the_last(draft, target):
        if target.name == "last":
            raise OSError(errno.EBUSY, "busy")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refuse_the_last)
    with pytest.raises(OSError, match="busy: 'last'"):
        write_together(dict.fromkeys(["old.json", "new", "last"], lambda draft: draft.write_text("new")))
    assert_nothing_changed()
