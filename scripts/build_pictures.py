"""Redraw the pictures of the README and the tutorials, in docs/images. It needs `chromium`."""

import contextlib
import doctest
import io
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from threading import Thread

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import sansregret as sr
from sansregret.app.server import listening

DOCS = Path(__file__).parents[1].resolve() / "docs"
WIDTH = 860


def keep(picture: bytes, name: str) -> None:
    """A palette makes the file about a third of the size."""
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    image.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.LANCZOS)
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    image.save(DOCS / "images" / name, optimize=True)


def draw_report(tab: Page) -> None:
    command = [sys.executable, "-m", "sansregret", "audit", "example", "--report", "audit.html"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    tab.goto(Path("audit.html").resolve().as_uri())
    keep(tab.locator(".findings").screenshot(), "audit.png")
    keep(tab.locator(".part", has_text="Where the money went").screenshot(), "waterfall.png")


def draw_app(tab: Page) -> None:
    with listening() as server:
        Thread(target=server.run, daemon=True).start()
        tab.goto(server.address)
        tab.get_by_role("button", name="Try the example").click()
        tab.locator("table.holdings").get_by_role("link", name="Ford").click()
        tab.get_by_role("link", name="What if I had held another?").click()
        tab.get_by_label("what if I had held").select_option(label="GE")
        tab.get_by_text("Had you held GE whenever you held Ford").wait_for()
        keep(tab.screenshot(full_page=True), "app.png")


def draw_study() -> None:
    """The tutorial's own code saves the figure."""
    names: dict[str, object] = {}
    for example in doctest.DocTestParser().get_examples(read("first-study.md")):
        exec(example.source, names)
    keep(Path("rebound.png").read_bytes(), "rebound.png")


def draw_blend() -> None:
    script = re.search(r'title="make_demand.py"\n(.*?)```', read("first-blend.md"), re.DOTALL)
    Path("make_demand.py").write_text(script[1], "utf-8")
    runpy.run_path("make_demand.py")
    sr.plot.blend_weights(sr.experts.read_forecasts("history.csv").combine()).savefig("blend.png")
    keep(Path("blend.png").read_bytes(), "blend.png")


def read(page: str) -> str:
    return (DOCS / page).read_text("utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_study()
        draw_blend()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            tab = browser.new_page(viewport={"width": WIDTH, "height": 600})
            draw_report(tab)
            draw_app(tab)


if __name__ == "__main__":
    main()
