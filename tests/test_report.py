import html
import json
import os
import re
import shutil
import subprocess
import sys

import graphs
import numpy as np
import pytest
import scipy.sparse as sp

from cheeger import Graph, audit, write_report

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--"
HELPERS = """
const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent);
const click = (selector) => document.querySelector(selector).click();
const search = (text) => Object.assign(document.querySelector("#search"), { value: text }).oninput();
"""


@pytest.fixture
def browse(tmp_path):
    """Open a result's page in Chromium and return the value of a script that uses it."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on PATH")

    def run(result, script):
        write_report(result, page := tmp_path / "report.html")
        probe = f"{HELPERS} document.body.innerText = 'FOUND' + JSON.stringify((() => {{ {script} }})());"
        page.write_text(f"{page.read_text('utf-8')}<script>{{{probe}}}</script>", "utf-8")
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]
        flags += ["--disable-background-networking", "--disable-component-update", f"--user-data-dir={tmp_path}/user"]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        shown = subprocess.run([chromium, *flags, page.as_uri()], capture_output=True, check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r"<body>FOUND(.*)</body>", shown.decode())[1]))

    return run


@pytest.fixture(scope="module")
def result():
    matrix = graphs.chain([graphs.clique(5), graphs.chain([graphs.clique(3), graphs.clique(4)], 0.5), graphs.clique(2)])
    graph = Graph(matrix, names=[*"abcde", "=1+1", "$data", MARKUP, *"ijklmn"])
    return audit(graph, ["tight"] * 5 + [MARKUP] * 7 + ["pair"] * 2, 0.2)


def test_the_page_stands_alone_and_needs_no_matplotlib(result, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    write_report(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.search(r"<body>\s*<header class=\"weak\">\s*<h1>3 clusters: ", page)
    assert not re.search(r"https?:|<link|<img|url\(", page)


@pytest.mark.parametrize(("labels", "certify"), [([-1] * 4, True), ([0, 1, 2, 3], True), ([0, 1, 0, 1], False)])
def test_results_without_clusters_cuts_or_bounds_have_a_page(labels, certify, tmp_path):
    made = audit(graphs.path(4), labels, certify=certify)
    write_report(made, tmp_path / "report.html")
    assert f"<h1>{repr(made).splitlines()[0]}</h1>" in (tmp_path / "report.html").read_text("utf-8")


def test_a_reader_sees_the_weak_cut_and_can_sort_and_search(result, browse):
    seen = browse(
        result,
        """
        const seen = { first: texts("#clusters td.name"), cut: texts(".near li"), edges: texts(".edges span") };
        click("th.size button"); seen.ascending = texts("td.size");
        click("th.size button"); seen.descending = texts("td.size");
        search("M"); seen.found = texts("#clusters td.name");
        click("#clusters tbody tr:last-child"); seen.chosen = texts("#cut h2");
        const pixels = document.querySelector("canvas").getContext("2d").getImageData(0, 0, 500, 300).data;
        return { ...seen, title: document.title, images: document.images.length, drawn: pixels.some(Boolean) };
        """,
    )
    assert seen == {
        "first": [MARKUP, "tight", "pair"],
        "cut": ["=1+1", "$data", MARKUP],
        "edges": [MARKUP, "0.5", "i"],
        "ascending": ["2", "5", "7"],
        "descending": ["7", "5", "2"],
        "found": [MARKUP, "pair"],
        "chosen": ["The weakest cut of cluster pair"],
        "title": "Cluster report",
        "images": 0,
        "drawn": True,
    }


def test_100_000_clusters_make_a_small_document(browse):
    matrix = sp.kron(sp.eye_array(100_000), graphs.path(3), format="csr")
    seen = browse(
        audit(matrix, np.arange(300_000) // 3, 0.1),
        """
        click("th.name button"); click("th.name button"); click("#next");
        return [texts("#range")[0], texts("td.name")[0], document.querySelectorAll("*").length];
        """,
    )
    assert seen[:2] == ["26\N{EN DASH}50 of 100,000", "99974"]
    assert seen[2] < 500
