"""Write large report pages and open them in Chromium: python -m benchmarks.report [part of a row's name]

With --picture, it remakes docs/report.png instead.
"""

import contextlib
import io
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from PIL import Image
from playwright.sync_api import sync_playwright

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, header, row

ROOT = Path(__file__).parents[1]
VERTICES = 300_000
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
READY = "document.querySelector('main[aria-busy=false]')"

# Both wait for the frame that shows the result.
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
SINCE_OPENING = f"async () => {{ {PAINTED} return performance.now() / 1000; }}"
SEARCH = f"""async (name) => {{
  const start = performance.now();
  Object.assign(document.querySelector("#search"), {{ value: name }}).dispatchEvent(new Event("input"));
  {PAINTED}
  return (performance.now() - start) / 1000;
}}"""


def records():
    """30,000 groups of ten, with text names and weights."""
    upper = sp.triu(inputs.planted(VERTICES, VERTICES // 10, degree=10, mixing=0.05), format="csr")
    upper.data = np.random.default_rng(0).uniform(0.5, 1, upper.nnz)
    graph = cheeger.Graph(upper + upper.T, names=[f"Récord {i * 7919 % VERTICES}" for i in range(VERTICES)])
    return cheeger.audit(graph, np.arange(VERTICES) // 10, threshold=0.2)


RESULTS = {
    "30,000 clusters, text names, weights": records,
    "300,000 single vertices": lambda: cheeger.audit(inputs.grid(600, 500), np.arange(VERTICES), threshold=0.2),
    "10 planted clusters": lambda: cheeger.partition(inputs.planted(VERTICES, 10), 10, effort=0),
    "2 halves of a grid": lambda: cheeger.partition(inputs.grid(600, 500), 2, effort=0),
    "hierarchy of a neighbour graph": lambda: cheeger.hierarchy(inputs.neighbours(VERTICES, 2, k=5)),
}


@contextlib.contextmanager
def opened(file, **options):
    """Open a page in a new browser, so that nothing is cached."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*FLAGS, "--disable-gpu"])
        page = browser.new_page(**options)
        page.goto(file.as_uri())
        page.wait_for_function(f"() => {READY}")
        yield page


def measure(file, wanted=""):
    header("result", "edges", "writing, s", "size, MB", "opening, s", "first search, s", "next search, s")
    for name, make in RESULTS.items():
        if wanted not in name:
            continue
        result = make()
        writing = best_time(partial(cheeger.write_report, result, file), budget=5, most=2)[0]
        visits = []
        for _ in range(3):
            with opened(file) as page:
                opening = page.evaluate(SINCE_OPENING)
                visits.append([opening, *(page.evaluate(SEARCH, str(x)) for x in result.graph.names[[-1, 1234]])])
        row(name, f"{result.graph.m:,}", writing, file.stat().st_size / 1e6, *np.median(visits, axis=0))


def picture(file):
    graph = cheeger.read_graph(ROOT / "examples" / "les-miserables.csv")
    labels = cheeger.partition(graph, 6).labels
    myriel, valjean = (labels[graph.vertices(name)[0]] for name in ("Myriel", "Valjean"))
    # Two groups are joined, so that the page has something to find.
    cheeger.write_report(cheeger.audit(graph, np.where(labels == myriel, valjean, labels)), file)
    with opened(file, viewport={"width": 1376, "height": 930}) as page:
        image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(
        ROOT / "docs" / "report.png", optimize=True
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        page_file = Path(folder) / "report.html"
        if sys.argv[1:] == ["--picture"]:
            picture(page_file)
        else:
            measure(page_file, *sys.argv[1:])
