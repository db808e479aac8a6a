"""The cache of compiled kernels is never stale, and never the reason that a run fails."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cheeger

KERNELS = """
from cheeger.constant import FACTOR
from cheeger.runtime.jit import driver, kernel

def plain(x):
    return FACTOR * x

scaled = kernel(plain)
allocating = driver(plain)
"""
CALL = "from cheeger.kernels import *; print(scaled(1), len(scaled.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); "


class Installation:
    """A package with our runtime and one kernel, which multiplies by a constant from another file."""

    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "site"
        self.package = self.path / "cheeger"
        runtime = Path(cheeger.__file__).parent / "runtime"
        shutil.copytree(runtime, self.package / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
        (self.package / "__init__.py").touch()
        (self.package / "kernels.py").write_text(KERNELS)
        self.upgrade(2)

    def upgrade(self, factor):
        (self.package / "constant.py").write_text(f"FACTOR = {factor}\n")

    def start(self, script):
        settings = {
            "PYTHONPATH": str(self.path),
            "PYTHONDONTWRITEBYTECODE": "1",
            "NUMBA_CACHE_DIR": str(self.folder / "cache"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
        }
        command = [sys.executable, "-c", script]
        return subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)

    def run(self, script=CALL):
        """By default, return the kernel's result and the number of cache hits."""
        return self.start(script).communicate()[0].strip()

    def cached(self):
        return [path for path in (self.folder / "cache").rglob("*") if path.is_file()]


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_a_change_in_an_imported_file_replaces_the_cached_code(installed):
    assert installed.run() == "2 0"
    assert installed.run() == "2 1"
    installed.upgrade(3)
    assert installed.run() == "3 0"
    assert len(installed.cached()) == 1


def test_a_damaged_file_is_compiled_again_and_repaired(installed):
    installed.run()
    (path,) = installed.cached()
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        path.write_bytes(damaged)
        assert installed.run() == "2 0"
    assert installed.run() == "2 1"


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_neither_ends_a_run_nor_revives_old_code(installed):
    installed.run()
    installed.upgrade(3)
    assert installed.run(FULL_DISK + CALL) == "3 0"
    assert installed.cached() == []
    assert installed.run() == "3 0"


def test_first_runs_at_the_same_time_keep_each_signature_apart(installed):
    values = ["1", "1", "0.25", "1j"]
    runs = [installed.start(f"from cheeger.kernels import *; scaled({value})") for value in values]
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] == [0] * len(values)
    script = "from cheeger.kernels import *; print(*map(scaled, [1, 0.25, 1j]), len(scaled.stats.cache_hits))"
    assert installed.run(script) == "2 0.5 2j 3"


def test_one_function_under_two_decorators_has_two_entries(installed):
    installed.run()
    assert installed.run(CALL.replace("scaled", "allocating")) == "2 0"
    assert installed.run() == "2 1"


def test_the_package_runs_from_a_zip_archive(installed):
    installed.path = shutil.make_archive(installed.folder / "archive", "zip", installed.path)
    assert installed.run() == "2 0"
    assert installed.run() == "2 1"
