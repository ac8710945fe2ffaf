"""How soon the console can be used in Chromium. With a folder as its argument, it also saves screenshots there."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.console.bad_day import fresh_sources, troubled
from tests.console.conftest import QUIET
from tests.rigs.daemon import Daemon
from tests.support import run

SCREENS = {"wide": {"width": 1440, "height": 900}, "narrow": {"width": 390, "height": 844}}
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def seconds_to_use(browser, address: str, tray: str) -> tuple[float, float]:
    """Until the page is painted, and then until a first search is."""
    page = browser.new_page(viewport=SCREENS["wide"])
    began = time.perf_counter()
    page.goto(address)
    page.evaluate(PAINTED)
    painted = time.perf_counter()
    page.fill("#search", tray)
    page.evaluate(PAINTED)
    searched = time.perf_counter()
    assert page.inner_text("#count") == "1 tray, 1 rack"
    page.close()
    return painted - began, searched - painted


def save_screenshots(browser, address: str, start: Path) -> None:
    for screen, size in SCREENS.items():
        for scheme in ("light", "dark"):
            page = browser.new_page(viewport=size, color_scheme=scheme)
            page.goto(address)
            page.screenshot(path=f"{start}-{screen}-{scheme}.png", full_page=True)
            page.close()


def measure(browser, folder: Path, racks: int) -> None:
    given = fresh_sources(folder, troubled(racks)[0])
    run("show", *given, "--html", folder / "saved.html")
    server = Daemon(folder / "log", ["serve", *given, "--db", folder / "db"], {})
    try:
        while server.status("/") != 200:
            time.sleep(0.2)
        figures = []
        for address in (server.url, (folder / "saved.html").as_uri()):
            tries = [seconds_to_use(browser, address, "r003-c18") for _ in range(5)]
            figures += [f"{median(column):.2f} s" for column in zip(*tries, strict=True)]
        print(f"| {racks:,} | {' | '.join(figures)} | {server.megabytes():.0f} MB |")
        if sys.argv[1:]:
            save_screenshots(browser, server.url, Path(sys.argv[1]) / str(racks))
    finally:
        server.kill()


def main() -> None:
    print("| Racks | Served page | Its search | Saved page | Its search | The server's peak memory |")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for racks in (4, 140, 2778):
            with tempfile.TemporaryDirectory() as folder:
                measure(browser, Path(folder), racks)


if __name__ == "__main__":
    main()
