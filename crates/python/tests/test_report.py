"""Reports, in headless Chromium. REPORT_SCREENSHOTS names a folder for their pictures."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

import retrograde as rg

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# The labels of a plot that stick out of it, or that run into each other.
CLASHES = """svg => {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")].filter(text => text.textContent.trim());
    const boxes = labels.map(text => text.getBoundingClientRect());
    const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const strays = a => a.left < frame.left - 3 || a.right > frame.right + 3 || a.bottom > frame.bottom + 4;
    return labels.filter((_, at) => strays(boxes[at]) || boxes.some(b => meet(boxes[at], b))).map(it => it.textContent);
}"""

KINDS: dict[str, tuple[dict[str, Any], list[str]]] = {
    "gas-storage": ({}, ["flow over time", "flow by price and stock", "The payoff of a path", "The value function"]),
    "geometric-put": ({"set": {"d": 1}}, ["When paths stop", "Convergence"]),
    "cosine": ({"set": {"d": 1}}, ["y over time", "Y and Z along paths", "Hedged payoffs"]),
    "speed-scaling": ({}, ["In the long run", "The value function"]),
    "systemic-risk": ({"set": {"steps": 20}}, ["intervention over time", "The cost of a path"]),
    "lqr": ({}, ["Controls", "Feedback"]),
    "book-symmetric": (
        {"set": {"capacity": 3, "beyond": 2, "horizon": 3}},
        ["P&L against the naive strategy", "sell_1 over time"],
    ),
}


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert found, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must neither fetch anything nor complain."""
    page, troubles = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True), list[str]()
    page.set_default_timeout(120_000)
    page.on("request", lambda request: None if request.is_navigation_request() else troubles.append(request.url))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error.message))
    yield page
    page.close()
    assert troubles == []


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_has_its_plots(page: Page, name: str, tmp_path: Path) -> None:
    settings, titles = KINDS[name]
    solution = rg.solve(name, tolerance=0.01, **settings)
    solution.report(tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    page.screenshot(path=Path(os.environ.get("REPORT_SCREENSHOTS", tmp_path)) / f"{name}.png", full_page=True)

    assert page.title() == name and set(titles) <= set(page.locator("h3").all_inner_texts())
    assert page.locator(".number").first.inner_text() in repr(solution)
    plots = page.locator("svg:visible").all()
    assert len(plots) == page.locator("figure").count()
    assert [label for plot in plots for label in plot.evaluate(CLASHES)] == []
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_map_shows_what_the_policy_does(page: Page, storage: rg.Solution) -> None:
    page.set_content(storage.report().html)
    panel = page.locator("figure", has_text="flow by price and stock")
    panel.get_by_text("step 19").click()
    view = panel.locator(".view:visible")
    legend = view.locator("li:has(i)").evaluate_all(
        "all => all.map(entry => [getComputedStyle(entry.firstChild).color, entry.innerText])"
    )
    ticks = view.locator("text").evaluate_all(
        "all => all.map(it => [it.textContent.trim(), it.getAttribute('text-anchor'), it.getBoundingClientRect()])"
    )
    across = {text: box["x"] + box["width"] / 2 for text, anchor, box in ticks if anchor == "middle"}
    up = {text: box["y"] + box["height"] / 2 for text, anchor, box in ticks if anchor == "end"}
    colour_at = "([x, y]) => getComputedStyle(document.elementFromPoint(x, y)).fill"
    shown = [dict(legend)[page.evaluate(colour_at, [across[price], up["4"]])] for price in ("4.5", "5.5")]
    assert shown == ["0.06", "−0.25"]
    assert list(storage.decide(step=19, price=[4.5, 5.5], stock=4)["flow"]) == [0.06, -0.25]


def test_a_models_text_stays_text(page: Page) -> None:
    text = 'P&L <b id="mine">if a < b</b> </title></pre> &amp; "more"'
    model = rg.Model("stopping", name="<i>put & call", description=text, steps=2)
    price = model.state("σ", initial=1)
    price.next = price + model.noise("shock", rg.normal(0, 1))
    model.payoff(stop=rg.max(price, 0))
    report = rg.solve(model).report()
    page.set_content(report.html)
    assert page.title() == page.locator("h1").inner_text() == "<i>put & call"
    assert page.locator(".description").inner_text() == text
    assert page.locator("pre").text_content() == model.to_toml()
    assert page.locator("#mine, script").count() == 0


def test_a_notebook_shows_the_page_in_a_frame(page: Page, storage: rg.Solution) -> None:
    page.set_content("<h1>My notebook</h1>" + storage.report()._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == "gas-storage"
    assert page.locator("h1").all_inner_texts() == ["My notebook"]


def test_the_command_does_not_write_over_its_solution(command: Callable[..., Any], tmp_path: Path) -> None:
    rg.solve("lqr").save(saved := tmp_path / "lqr.solution")
    with pytest.raises(AssertionError, match="also an input"):
        command("report", saved, "--output", saved)
    assert rg.load(saved).method == "q-learning"
