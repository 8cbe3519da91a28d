"""From a file to a saved report, in real Chromium."""

import json
import subprocess
import sys
from threading import Thread

import pytest
from playwright.sync_api import expect

from sansregret.app.server import listening

expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser):
    """A tab on a new server. It must report no error, and ask no other host for anything."""
    with listening() as server:
        Thread(target=server.run, daemon=True).start()
        context, trouble = browser.new_context(), []
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: trouble.append(str(error.error)))
        context.on("console", lambda message: trouble.append(message.text))
        context.on("request", lambda ask: server.address in ask.url or trouble.append(ask.url))
        tab = context.new_page()
        tab.goto(server.address)
        yield tab
        context.close()
    assert not trouble


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def save(page, name, folder):
    with page.expect_download() as download:
        press(page, f"Save {name}")
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def test_an_unknown_broker_goes_from_a_file_to_a_saved_report(page, yahoo, files):
    page.set_input_files("input[type=file]", files / "unknown.csv")
    press(page, "Continue")
    expect(page.get_by_label("The role of Stück")).to_have_value("shares")
    expect(page.locator(".choice:has(:checked)")).to_contain_text(["Deposit", "Buy", "Proposed"])
    older = page.context.new_page()
    older.goto(page.url)
    page.get_by_label("The role of Kurs").select_option("")
    press(page, "Use these answers")
    press(page, "Use these answers")

    # A tab that still shows the proposal does not undo that change.
    press(older, "Use these answers")
    press(older, "Questions")
    expect(older.get_by_label("The role of Kurs")).to_have_value("")
    older.close()

    press(page, "Get prices")
    expect(page.locator(".chips li")).to_have_text(["ALFA", "BRVO", "SPY"])
    assert not yahoo.asked
    press(page, "Send")
    press(page, "Continue")
    expect(page.locator(".findings")).to_contain_text("2,450")

    names = page.locator("table.holdings tbody th")
    expect(names).to_have_text(["ALFA", "BRVO"])
    for _ in range(2):
        page.locator("table.holdings thead button").last.click()
    expect(names).to_have_text(["BRVO", "ALFA"])
    names.get_by_role("link", name="BRVO").click()
    expect(page.locator(".mark.buy")).to_have_count(1)
    press(page, "All holdings")
    expect(names).to_have_text(["BRVO", "ALFA"])
    names.get_by_role("link", name="BRVO").click()
    press(page, "What if I had held another?")
    page.get_by_label("what if I had held").select_option("ALFA")
    expect(page.locator("#swap")).to_contain_text("Had you held ALFA whenever you held BRVO")
    page.reload()
    expect(page.locator("#swap")).to_contain_text("hindsight")
    page.go_back()
    expect(page.locator(".mark.buy")).to_have_count(1)

    second = page.context.new_page()
    second.goto(page.url.partition("audit/")[0])
    press(second, "Save")
    assert "2,450" in save(second, "the report", files).read_text("utf-8")
    answers, prices = save(second, "your answers", files), save(second, "the prices", files)

    # Next time, a newer export needs no question: on the command line, or here.
    with (files / "unknown.csv").open("a") as export:
        export.write("21.02.2024;Xyzzy;;;;50,00\n")
    line = ["audit", files / "unknown.csv", prices, "--layout", answers, "--json"]
    printed = subprocess.check_output([sys.executable, "-m", "sansregret", *line])
    assert json.loads(printed)["money"]["value"] == pytest.approx(2500)
    press(second, "Exports")
    second.once("dialog", lambda dialog: dialog.accept())
    press(second, "Start again")
    expect(second.get_by_text("Try the example")).to_be_visible()
    second.set_input_files("input[type=file]", [files / "unknown.csv", answers])
    press(second, "Continue")
    second.locator(".either input[type=file]").set_input_files(prices)
    expect(second.locator(".findings")).to_contain_text("2,500")


def test_the_example_works_on_a_phone_by_keyboard(page):
    page.set_viewport_size({"width": 360, "height": 740})
    while page.evaluate("document.activeElement.textContent") != "Try the example":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Sort the holdings")).to_be_visible()
    home = page.url.removesuffix("audit")
    for path in "audit", "exports", "prices", "questions", "audit/swap", "audit/save":
        page.goto(home + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
