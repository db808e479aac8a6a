"""Run each page's examples top to bottom, in a folder that holds a copy of examples/."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from cheeger.cli import run
from cheeger.cli.exits import PASSED, REFUTED, UNDECIDED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:uv run )?(cheeger .*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def exit_status(command):
    if re.search(r"[|<>&;$]", command):
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        return subprocess.run(["bash", "-o", "pipefail", "-c", command], env=os.environ | {"PATH": path}).returncode
    return run(shlex.split(command, comments=True)[1:])


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # So that a traceback names the page's line.
            exec(compile(lines_above + code, str(page), "exec"), names)
        for command in COMMAND.findall(code.replace("\\\n", " ")) if language == "sh" else []:
            verdicts = (REFUTED, UNDECIDED) if "--threshold" in command else ()
            assert exit_status(command) in (PASSED, *verdicts), command


@each_page
def test_links_lead_to_files(page):
    targets = re.findall(
        r"\]\(([^):#]+)(?:#[^)]*)?\)", re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
