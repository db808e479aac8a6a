"""The report page in Chromium, used by mouse and keyboard."""

import dataclasses
import re
import shutil
from pathlib import Path

import graphs
import numpy as np
import pytest
import scipy.sparse as sp
from playwright.sync_api import expect, sync_playwright

import cheeger
from cheeger import Graph, audit, load_result, partition, write_report

EXAMPLE = Path(__file__).parents[1] / "examples" / "les-miserables.csv"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 390, "height": 844}
MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!--"
HEBREW = "שלום עולם"


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def browse(browser, tmp_path):
    """Open a result's page. The test fails if the page logs anything, throws, or loads another file."""
    file, faults, pages = tmp_path / "report.html", [], []

    def open_page(result, address="", **options):
        write_report(result, file)
        pages.append(page := browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | options))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: "Throttling navigation" in message.text or faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(file.as_uri()) or faults.append(request.url))
        page.goto(file.as_uri() + address)
        return settled(page) if options.get("java_script_enabled", True) else page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def settled(page):
    page.wait_for_selector("main[aria-busy=false]")
    return page


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def chosen(page):
    """The cluster whose details are shown."""
    return page.text_content("#details h2 bdi")


def listed(page):
    return texts(page, "#table td.name b")


def click_centre(page, selector):
    """Click with the mouse, whatever lies on top."""
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


@pytest.fixture(scope="module")
def small():
    """A weak cluster with awkward names, two certified ones, and two unassigned vertices."""
    weak = graphs.chain([graphs.clique(3), graphs.clique(4)], 0.5)
    matrix = graphs.chain([graphs.clique(5), weak, graphs.path(2, 1234), graphs.clique(1)])
    names = ["Zoë", "zoe", "Łódź", HEBREW, "x" * 300, "=1+1", "$data", MARKUP, "3891", "13891", "38910", "l"]
    graph = Graph(sp.block_diag([matrix, [[0]]]), names=[*names, "m", "n", "stray", "alone"])
    return audit(graph, ["tight"] * 5 + [MARKUP] * 7 + ["pair"] * 2 + [None] * 2, 0.2)


@pytest.fixture(scope="module")
def novel():
    return partition(cheeger.read_graph(EXAMPLE), 6)


def test_the_page_opens_on_the_worst_cluster_and_its_cut(small, browse):
    page = browse(small)
    assert page.text_content("h1") == "1 of 3 clusters is weak: a cut inside has conductance below 0.2."
    assert listed(page) == [MARKUP, "tight", "pair"]
    assert texts(page, "#table th small")[2:] == ["higher is better", "higher is better", "lower is better"]
    assert texts(page, "#table td.weakest-link") == ["0.5", "1", "1,234"]
    assert "1 edge of weight 0.5 joins 3 vertices to the other 4. The conductance is 0.077." in page.inner_text("#cut")
    assert texts(page, "#near-list li") == ["$data", MARKUP, "=1+1"]
    assert texts(page, "#far-list li") == ["3891", "13891", "38910", "l"]
    assert texts(page, "#edge-list li > span") == [MARKUP, "0.5", "3891"]
    assert texts(page, "#tie-list li") == ["tight (weight 1)", "pair (weight 1)"]

    def xs(selector, attribute):
        return [float(node.get_attribute(attribute)) for node in page.locator(f"#drawing {selector}").all()]

    near, (divide,), far = xs(".disc.near", "cx"), xs(".divide", "x1"), xs(".disc.far", "cx")
    assert max(near) < divide < min(far)
    assert [len(near), len(far), len(xs(".crossing", "x1")), len(xs(".tie", "x1"))] == [3, 4, 1, 9]


def test_names_stay_text_and_keep_their_direction(small, browse):
    page = browse(small)
    page.fill("#search", MARKUP)
    assert page.text_content("#answer mark") == MARKUP
    page.fill("#search", HEBREW)
    assert page.locator("#details mark bdi[dir=auto]:dir(rtl)").first.text_content() == HEBREW
    assert page.locator("img").count() == 0
    assert page.title() == "Unnamed graph: cluster report"


def test_the_search_finds_every_vertex(browse):
    # Names lie inside each other, as 389 in 3891, and one cluster is far too large to list on a page.
    parts = [graphs.barbell(4, 0.1), graphs.cycle(1200), graphs.clique_ring(30, 3), graphs.path(12)]
    matrix = sp.block_diag([graphs.chain(parts), sp.csr_array((5, 5))])
    labels = np.r_[[0] * 8, [1] * 1200, 2 + np.arange(90) // 3, 32 + np.arange(6), [-1] * 11]
    names = np.random.default_rng(0).permutation(len(labels))
    result = audit(Graph(matrix, names=names), labels, 0.5, effort=0)
    seen = browse(result).evaluate(
        """(names) => names.map((name) => {
          const text = (selector) => document.querySelector(selector)?.textContent;
          Object.assign(document.querySelector("#search"), { value: name }).dispatchEvent(new Event("input"));
          const mark = document.querySelector("#details .names mark");
          const rings = document.querySelectorAll("#drawing .ring").length;
          return [text("#answer"), text("#details h2 bdi") ?? "-1", mark.textContent, mark.closest("[id]").id, rings];
        })""",
        list(map(str, names)),
    )
    for name, label, cut_off, (answer, *shown) in zip(names, labels, result.brackets.side, seen, strict=True):
        if label < 0:
            sentence, side = "is unassigned", "all"
        elif result.sizes[label] == 1:
            sentence, side = f"is alone in cluster {label}.", "all"
        else:
            sentence, side = f"is in cluster {label} (", "near" if cut_off else "far"
        assert answer.startswith(f"{name} {sentence}")
        assert shown == [str(label), str(name), f"{side}-list", side != "all"]


def test_the_search_puts_whole_names_first_and_ignores_case_and_accents(small, browse):
    page = browse(small)

    def search(query):
        page.fill("#search", "")
        page.locator("#search").press_sequentially(query)
        return page.text_content("#answer")

    assert search("3891").startswith("3891 is in cluster ")
    assert texts(page, "#matches li") == ["3891", "38910", "13891"]
    assert search("891") == "No vertex or cluster is named “891”. 3 names match in part:"
    assert texts(page, "mark") == []
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert texts(page, "#details .names mark") == ["13891"]
    assert search(" LODZ ").startswith("Łódź is in cluster tight (5 vertices, certified)")
    assert search("zoe").startswith("zoe is in")
    assert texts(page, "#matches li") == ["zoe", "Zoë"]
    assert search("Zoë").startswith("Zoë is in")
    assert search("stray") == "stray is unassigned: it is in no cluster."
    assert search("alone") == "alone is unassigned: it has no edges."
    assert search("cluster Pair") == "Cluster pair is open (2 vertices, certified)."
    assert search("nobody") == "No vertex or cluster is named “nobody”."


def test_a_cluster_with_two_cuts_shows_either(browse):
    matrix = graphs.chain([graphs.barbell(12), graphs.clique(3)], 0.01)
    page = browse(audit(matrix, [0] * 27))
    assert page.text_content("#cut").startswith("1 edge of weight 1 joins 12 vertices to the other 15.")
    page.click("text=Its weakest cut")
    assert texts(page, "#near-list li") == ["24", "25", "26"]


def test_the_map_the_chart_and_the_ties_select_clusters(novel, browse):
    page = browse(novel)
    for picture in "#map", "#chart":
        for cluster in range(novel.k):
            click_centre(page, f"{picture} .disc[data-cluster='{cluster}']")
            assert chosen(page) == page.text_content("#table [aria-current=true] b") == str(cluster)
            expect(page.locator("#details h2")).to_be_in_viewport()
    member = sp.csr_array(np.eye(novel.k)[novel.labels])
    ties = sp.triu(member.T @ novel.graph.to_scipy() @ member, 1)
    assert page.locator("#map line").count() == ties.nnz
    neighbour = page.text_content("#tie-list button")
    page.click("#tie-list button")
    assert chosen(page) == neighbour


def test_lists_show_their_length_and_can_be_seen_in_full(browse):
    result = audit(graphs.expander(4600), [0] * 4600, effort=0)
    page, side = browse(result), result.brackets.side
    assert page.text_content(".far h3") == f"The rest: {(~side).sum():,} vertices"
    crossing = result.graph.to_scipy()[side][:, ~side].nnz
    assert page.locator(f"text=Across the cut: {crossing:,} edges").count() == 1

    def everything(name):
        page.click(f"#{name}-all")
        found = texts(page, f"#{name} li")
        while page.locator(f"#{name}-next[aria-disabled=false]").count():
            page.click(f"#{name}-next")
            found += texts(page, f"#{name} li")
        return found

    assert everything("far-list") == list(map(str, np.flatnonzero(~side)))
    assert everything("near-list") == list(map(str, np.flatnonzero(side)))
    assert len(everything("edge-list")) == crossing


def test_a_list_that_is_cut_short_says_so(browse, monkeypatch):
    monkeypatch.setattr("cheeger.report.page._MOST_EDGES", 10)
    page = browse(audit(graphs.clique(10), [0] * 10))
    assert re.search(r"Across the cut: 25 edges\s+To stay small, .* the heaviest 10\.", page.inner_text("#details"))


def test_the_table_sorts_and_narrows(browse):
    matrix = graphs.chain([graphs.clique(3), graphs.star(1234), graphs.barbell(4, 0.1), graphs.clique(5)])
    page = browse(audit(matrix, np.repeat(["10", "9", "-2", "100"], [3, 1234, 8, 5]), 0.1))
    page.click("#sort-name")
    assert listed(page) == ["-2", "9", "10", "100"]
    page.click("#sort-size")
    page.click("#sort-size")
    assert texts(page, "#table td.size") == ["1,234", "8", "5", "3"]
    assert chosen(page) == "-2"
    page.click("button:text('3 certified')")
    assert (listed(page), chosen(page)) == (["9", "100", "10"], "9")
    page.fill("#search", "1240")
    assert page.text_content("#table [aria-current=true] b") == chosen(page) == "-2"


def test_the_keyboard_reaches_the_details_without_changing_the_selection(novel, browse):
    page = browse(novel)
    first, second = listed(page)[:2]

    def in_details():
        return page.evaluate("document.querySelector('#details').contains(document.activeElement)")

    for _ in range(30):
        page.keyboard.press("Tab")
        if in_details():
            break
    assert (in_details(), chosen(page)) == (True, first)
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowDown")
    assert (in_details(), chosen(page)) == (False, first)
    page.keyboard.press("Enter")
    assert (in_details(), chosen(page)) == (True, second)
    for key in "Tab", "Tab", "Enter", "Enter":  # The button for the next cluster keeps the focus.
        page.keyboard.press(key)
    assert chosen(page) == listed(page)[3]
    page.keyboard.type("/javert\n")
    assert (in_details(), page.text_content("#details .names mark")) == (True, "Javert")


def test_back_forward_and_reload_restore_the_whole_page(browse):
    page = browse(cheeger.hierarchy(cheeger.read_graph(EXAMPLE)))

    def look():
        return settled(page).input_value("#search"), page.inner_text("body"), texts(page, "[aria-current=true]")

    looks = [look()]
    for act in [
        lambda: page.click("#table tbody tr:last-child"),
        lambda: page.locator("#search").press_sequentially("Myriel"),
        lambda: page.click("#sort-size"),
        lambda: page.click("#level-0"),
        lambda: page.click("#kinds .dot"),
    ]:
        act()
        assert look() not in looks
        looks.append(look())
    page.goto("about:blank")
    for earlier in reversed(looks):
        page.go_back()
        assert look() == earlier
    for later in looks[1:3]:
        page.go_forward()
        assert look() == later
    page.reload()
    assert look() == looks[2]


def test_an_address_that_fits_another_page_opens_at_the_start(novel, browse):
    stale = browse(novel, "#level=7&cluster=99&vertex=1000&kind=weak&sort=nothing&cut=x&row=500")
    assert stale.inner_text("body") == browse(novel).inner_text("body")


def test_every_level_of_a_hierarchy_opens_with_its_own_verdicts(browse):
    tree = cheeger.hierarchy(cheeger.read_graph(EXAMPLE))
    page, javert = browse(tree), tree.graph.vertices("Javert")[0]
    assert page.inner_text(".context:visible").startswith(f"Level {tree.default} of a hierarchy")
    page.fill("#search", "Javert")
    for i, labels in enumerate(tree.levels):
        page.click(f"#level-{i}")
        assert settled(page).inner_text(".context:visible").startswith(f"Level {i} ")
        assert chosen(page) == str(labels[javert])
        assert texts(page, "#details .badge") == [tree.at(i).verdicts[labels[javert]]]
    click_centre(page, "#hierarchy tbody tr:first-child .bar >> nth=1")
    assert (settled(page).inner_text(".context:visible")[:7], chosen(page)) == ("Level 0", "1")


def test_a_default_partition_shows_the_levels_that_it_was_chosen_from(browse):
    result = partition(cheeger.read_graph(EXAMPLE))
    page = browse(result)
    assert page.locator("#scales tbody tr").count() == len(result.details["k_choice"]["candidates"]) > 1
    assert page.text_content("#scales [aria-current=true] td") == f"this result: {result.k}"


def test_a_phone_shows_the_verdict_and_the_cut(small, browse):
    page = browse(small, viewport=PHONE)
    for selector in "h1", "#details .badge >> nth=0", "#cut", "#drawing":
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    verdict = page.locator("#table td.verdict").first.bounding_box()
    assert verdict["x"] + verdict["width"] <= PHONE["width"]
    page.click("#table tbody tr:nth-child(2)")  # It has the longest name.
    expect(page.locator("#drawing")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_theme_follows_the_system_until_the_reader_chooses(small, browse):
    page = browse(small, color_scheme="dark")

    def brightness(style):
        return int(re.search(r"\d+", page.evaluate(f"getComputedStyle(document.body).{style}"))[0])

    assert brightness("backgroundColor") < 50 < 200 < brightness("color")
    page.click("text=Light theme")
    assert brightness("color") < 50 < 200 < brightness("backgroundColor")


def test_without_scripts_the_verdicts_and_the_worst_clusters_remain(small, browse):
    page = browse(small, java_script_enabled=False)
    assert page.inner_text("h1").startswith("1 of 3 clusters is weak")
    assert page.locator("table tbody tr:visible").count() == 3


def saved_in_version_1():
    matrix = graphs.chain([graphs.barbell(3, 0.25), graphs.path(3, 2.0)], 0.1).toarray()
    matrix[0, 0] = 0.5
    graph = Graph(matrix, names=["007", "7", "NA", "Zoë", "<script>", "a b", "東京", "=1+1", "leaf"])
    loaded = load_result(Path(__file__).parent / "data" / "result-v1.json", graph)
    # What `partition` recorded then.
    return dataclasses.replace(loaded, details={"k_choice": {"eigenvalues": [0], "candidates": [{"k": 2}, {"k": 3}]}})


RING = graphs.clique_ring(4, 5)
RESULTS = {
    "version 1": saved_in_version_1,
    "no clusters": lambda: audit(RING, [-1] * 20),
    "single vertices": lambda: audit(RING, range(20), 0.5),
    "one cluster": lambda: partition(RING, 1),
    "one vertex": lambda: audit([[0]], [0]),
    "no edges": lambda: audit(np.zeros((3, 3)), [0, 0, 1]),
    "only loops": lambda: partition(np.eye(3)),
    "uncertified": lambda: partition(RING, 2, certify=False),
    "undecided": lambda: audit(RING, np.arange(20) // 5, 0.1, certify=False),
    "disconnected": lambda: audit(RING, np.arange(20) // 5 % 2),
    "no cut that counts": lambda: audit(graphs.path(3, [1, 2]) + sp.eye_array(3) * 9, [0] * 3, 0.1, min_side=0.5),
    "repair": lambda: cheeger.repair(RING, ["a"] * 20, phi=0.3),
    "decompose": lambda: cheeger.decompose(RING, 0.3, keep_degrees=True),
    "expanders": lambda: cheeger.expander_partition(RING, 3),
    "faint weights": lambda: audit(graphs.barbell(5, 1e-40) * 1e-200, [0] * 10),
    "huge weights": lambda: partition(RING * 1e200),
    "odd names": lambda: audit(
        Graph(graphs.path(5), names=[(1, 2), "", " ", "a\nb\0", "\udc80"]), [""] * 2 + [" x"] * 3
    ),
    "hierarchy": lambda: cheeger.hierarchy(sp.block_diag([graphs.grid(9, 9), [[0]]])),
    "hierarchy of one level": lambda: cheeger.hierarchy(graphs.clique(5)),
    "hierarchy without edges": lambda: cheeger.hierarchy(np.zeros((3, 3))),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_sort_of_result_has_a_page(name, browse):
    result = RESULTS[name]()
    page = browse(result)
    assert page.locator("#details .names li").count() > 0
    for row in page.locator("#table tbody tr").all()[:3]:
        row.click()
    page.fill("#search", first := str(result.graph.names[0]))
    assert page.text_content("#answer mark") == page.text_content("#details .names mark") == first
    assert not re.search(r"NaN|undefined|Infinity|null", page.inner_html("main"))


def test_a_saved_result_has_the_same_page(browse, tmp_path):
    result = partition(cheeger.read_graph(EXAMPLE))
    cheeger.save_result(result, tmp_path / "result.json")
    loaded = load_result(tmp_path / "result.json", result.graph)
    assert browse(loaded).text_content("main") == browse(result).text_content("main")


def test_100_000_clusters_make_a_small_document(browse):
    matrix = sp.kron(sp.eye_array(100_000), graphs.path(3), format="csr")
    page = browse(audit(matrix, np.arange(300_000) // 3, 0.1))
    for control in "#sort-name", "#sort-name", "#table-next":
        page.click(control)
    assert (page.text_content("#table .pager span"), listed(page)[0]) == ("11\N{EN DASH}20 of 100,000", "99989")
    page.fill("#search", "299999")
    assert chosen(page) == page.text_content("#table [aria-current=true] b") == "99999"
    assert page.locator("#map .ring").count() == 1
    assert page.locator("*").count() < 1000
