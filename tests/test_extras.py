import sys

import pytest

from cheeger.runtime.extras import require


def test_an_installed_library_is_returned():
    assert require("scipy.sparse", "this test") is sys.modules["scipy.sparse"]


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(ImportError, match=r'reading needs fastexcel; run pip install fastexcel, or .*"\.\[excel\]"'):
        require("fastexcel", "reading")


def test_a_broken_library_keeps_its_own_error(monkeypatch, tmp_path):
    (tmp_path / "half_installed.py").write_text("import its_lost_dependency")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="its_lost_dependency"):
        require("half_installed", "this test")
