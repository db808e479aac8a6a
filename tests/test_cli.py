import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from cheeger import cli, read_labels

EXAMPLE = str(Path(__file__).parents[1] / "examples" / "les-miserables.csv")
TRIANGLES = "source,target\na,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n"
COMMAND = [sys.executable, "-m", "cheeger"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a command in a folder that holds g.csv, two triangles joined by an edge. Return (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text(TRIANGLES)
    Path("one.csv").write_text("vertex,cluster\n" + "".join(f"{name},all\n" for name in "abcdef"))

    def run(line):
        status = cli.run([EXAMPLE if word == "EXAMPLE" else word for word in line.split()])
        out, err = capfd.readouterr()
        return status, out, "".join(line for line in err.splitlines(True) if "Compiling" not in line)

    return run


def sides(path):
    labels = read_labels(path)
    return sorted("".join(v for v in labels if labels[v] == cluster) for cluster in set(labels.values()))


def test_the_main_job_can_be_verified(run):
    status, out, _ = run("partition EXAMPLE -k 6 -o labels.csv --save result.json --report page.html --threads 1")
    assert status == 0
    assert "77 vertices, 254 edges" in out
    assert "inside lower" in out
    assert Path("labels.csv").read_text().startswith("vertex,cluster\nNapoleon,")
    assert set(read_labels("labels.csv").values()) == set(range(6))
    assert "<table" in Path("page.html").read_text()
    printed = run("partition EXAMPLE -k 6 --json")[1]
    assert printed == Path("result.json").read_text()
    assert run("verify EXAMPLE result.json")[0] == 0
    assert run("verify g.csv result.json")[0] == 1
    document = json.loads(printed)
    document["clusters"][0]["outside"] /= 2
    Path("result.json").write_text(json.dumps(document))
    assert json.loads(run("verify EXAMPLE result.json --json")[1])["status"] == "rejected"


@pytest.mark.parametrize(
    "line",
    [
        "partition g.csv -k 2",
        "repair g.csv one.csv --phi 0.3",
        "decompose g.csv --phi 0.3",
        "cut g.csv",
        "cut g.csv --sweep --no-certify",
        "cut g.csv --balance 0.4",
        "cut g.csv --balance 0.4 --gamma 0.3",
        "cut g.csv --improve set.txt",
        "local g.csv a --max-volume 7",
        "local g.csv --seeds-file set.txt --max-volume 7 --certify",
    ],
)
def test_each_command_finds_the_two_triangles(run, line):
    Path("set.txt").write_text("vertex\na\n\nb\n")
    assert run(f"{line} -o out.tsv")[0] == 0
    assert sides("out.tsv") == ["abc", "def"]
    assert json.loads(run(f"{line} --json")[1])["input"]


def test_a_cut_reports_its_bound_and_can_be_passed_on(run):
    found = json.loads(run("cut g.csv --json -o side.csv")[1])
    assert 0 < found["lower_bound"] <= found["conductance"] == pytest.approx(1 / 7)
    assert "given set had conductance 0.1429" in run("cut g.csv --improve side.csv")[1]
    refusal = json.loads(run("cut g.csv --balance 0.4 --gamma 0.0001 --json")[1])
    assert refusal["members"] is None
    assert refusal["lower_bound"] > 0.0001
    assert len(json.loads(run("partition g.csv -k 3 --expanders --json")[1])["clusters"]) == 1


def test_audit_gates_a_pipeline(run):
    options = ["", "--threshold 0.01", "--threshold 0.5", "--threshold 0.01 --no-certify", "--threshold 7"]
    assert [run(f"audit g.csv one.csv {option}")[0] for option in options] == [0, 0, 1, 3, 2]
    Path("few.csv").write_text("a,x\nb,x\n")
    assert "--partial" in run("audit g.csv few.csv")[2]
    assert "Unassigned (label -1): 4 vertices" in run("audit g.csv few.csv --partial")[1]


def test_spectrum_solve_and_info(run):
    values = json.loads(run("spectrum g.csv --plain --json -o vectors.csv")[1])["values"]
    np.testing.assert_allclose(values, [0, (5 - 17**0.5) / 2, 3, 3, 3, (5 + 17**0.5) / 2], atol=1e-9)
    assert pl.read_csv("vectors.csv").shape == (6, 7)
    Path("b.csv").write_text("vertex;value\nc;1,5\nd;-1,5\n")
    assert run("solve g.csv b.csv -o x.csv")[0] == 0
    np.testing.assert_allclose(pl.read_csv("x.csv")["x"], [0.75] * 3 + [-0.75] * 3)
    Path("b.csv").write_text("c,1\n")
    assert "--project" in run("solve g.csv b.csv")[2]
    facts = json.loads(run("info g.csv --json")[1])
    assert (facts["vertices"], facts["edges"], facts["components"], facts["max_degree"]) == (6, 7, 1, 3)


def test_fixed_values_and_resistances(run):
    Path("held.csv").write_text("Vertex;Value\n\nc;1\nd;0\n")
    assert run("solve g.csv --fixed held.csv -o x.csv")[0] == 0
    np.testing.assert_allclose(pl.read_csv("x.csv")["x"], [1] * 3 + [0] * 3, atol=1e-8)
    assert json.loads(run("solve g.csv held.csv --shift 1000 --json")[1])["solution"][2] == pytest.approx(
        1 / 3003, 1e-5
    )
    for text in ("a,b\nc,d\n", "Source\tTarget\na\tb\n\nc\td\n"):
        Path("pairs.csv").write_text(text)
        np.testing.assert_allclose(json.loads(run("resistance g.csv pairs.csv --json")[1])["resistance"], [2 / 3, 1])
    assert run("resistance g.csv -o r.csv")[0] == 0
    assert pl.read_csv("r.csv")["resistance"].sum() == pytest.approx(5)  # Foster's theorem.
    Path("pairs.csv").write_text("a,b\nc,z\n")
    assert "line 2: vertex 'z' is not in the graph" in run("resistance g.csv pairs.csv")[2]
    assert "--fixed" in run("solve g.csv")[2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("partition none.csv -o one.csv", "none.csv: No such file"),
        ("partition . -o one.csv", "Is a directory"),
        ("partition bad.csv -o one.csv", "bad.csv, line 2: negative weight -1; .*--unweighted"),
        ("partition g.csv -k 7 -o one.csv", "k must be"),
        ("partition g.csv -k many -o one.csv", "'-k'"),
        ("partition g.csv -o ./g.csv", "also an input"),
        ("repair g.csv one.csv -o one.csv", "also an input"),
        ("partition g.csv -o one.csv --save one.csv", "two outputs"),
        ("partition g.csv -o one.csv --save no/result.json", "folder does not exist"),
        ("partition g.csv -o labels.xlsx", "use .csv"),
        ("partition g.csv --weight w", "--weight 'w' is not among the columns"),
        ("local g.csv nobody", "'nobody'"),
        ("cut g.csv --gamma 0.1", "needs --balance"),
        ("verify g.csv one.csv", "not a saved result"),
        ("partitoin g.csv", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, line, cause):
    Path("bad.csv").write_text("a,b,1\nb,c,-1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert re.fullmatch(f"cheeger: error: .*{cause}.*\n", err)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("terminal", [False, True])
def test_names_are_neither_markup_nor_escapes(run, monkeypatch, terminal):
    Path("g.csv").write_text("source,target\n[/bold]:smile:,\x1b]0;x\x07\n")
    Path("one.csv").write_text("vertex,cluster\n[/bold]:smile:,[red]x\n\x1b]0;x\x07,[red]x\n")
    monkeypatch.setattr("sys.stdout", screen := io.StringIO())
    screen.isatty = lambda: terminal
    assert run("audit g.csv one.csv")[0] == run("info g.csv")[0] == 0
    assert all(text in screen.getvalue() for text in ("[red]x", "[/bold]:smile:", r"\x1b]0;x\x07"))
    assert "\x07" not in screen.getvalue()


def test_help_loads_nothing_heavy():
    help_run = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "-h"], capture_output=True, text=True)
    assert "partition" in help_run.stdout
    assert not re.search(r"\| +(numpy|numba|polars|rich)$", help_run.stderr, re.MULTILINE)


def test_pipes():
    piped = subprocess.run(
        [*COMMAND, "spectrum", "-", "-k2", "-o", "-"], input=TRIANGLES, capture_output=True, text=True
    )
    assert piped.stdout.splitlines()[0] == "vertex,v1,v2"
    assert len(piped.stdout.splitlines()) == 7
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run([*COMMAND, "info", EXAMPLE], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (closed.returncode, "Error" in closed.stderr) == (141, False)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_ends_a_command_without_a_traceback(tmp_path):
    os.mkfifo(pipe := tmp_path / "edges")
    process = subprocess.Popen(
        [*COMMAND, "partition", pipe, "-o", tmp_path / "labels.csv"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open(pipe, "w"):  # Returns once the command has begun to read.
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].strip() == "Interrupted."
    assert (process.returncode, os.listdir(tmp_path)) == (130, ["edges"])


def test_parquet_tables_are_audited_on_local_workers(run):
    pytest.importorskip("distributed")
    for name in ("g", "one"):
        pl.read_csv(f"{name}.csv").write_parquet(f"{name}.parquet")
    status, out, _ = run("audit-parquet g.parquet one.parquet -o audited --threshold 0.5 --workers 1")
    assert status == 1
    assert "1 weak" in out
    assert pl.read_parquet("audited/clusters")["inside_upper"].to_list() == [pytest.approx(1 / 7)]
