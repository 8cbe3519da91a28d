import gc
import shutil

import pytest


def pytest_collection_finish():
    # The collector would otherwise walk every imported module and every test again and again.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
