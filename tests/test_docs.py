"""The docs say what the product does. Their `pycon` blocks run as doctests."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import sansregret as sr
from sansregret.cli import commands
from sansregret.report.catalogue import markdown

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FILE = re.compile(r'```\w+ title="(.*?)"\n(.*?)```', re.DOTALL)
TRANSCRIPT = re.compile(r"```console\n\$ (.*?)\n(.*?)```", re.DOTALL)
PROGRAMS = {"python": [sys.executable], "sansregret": [sys.executable, "-m", "sansregret"]}
WITH_COMMANDS = [page for page in PAGES if TRANSCRIPT.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_commands_print_what_the_docs_show(page, tmp_path):
    """A page's commands run in order, in a folder that holds its blocks with a title as files."""
    text = page.read_text("utf-8")
    for name, content in FILE.findall(text):
        (tmp_path / name).write_text(content, "utf-8")
    for line, shown in TRANSCRIPT.findall(text):
        program, *arguments = shlex.split(line)
        done = subprocess.run(
            [*PROGRAMS[program], *arguments],
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "80"},
            capture_output=True,
            text=True,
        )
        is_refusal = shown.startswith("Error:")
        assert done.returncode == (2 if is_refusal else 0), done.stderr
        printed = done.stderr if is_refusal else done.stdout
        assert shown.strip()
        for part in shown.split("…"):
            assert " ".join(part.split()) in " ".join(printed.split()), line


def test_every_command_and_option_is_listed():
    text = (ROOT / "docs" / "commands.md").read_text("utf-8")
    flags = set(re.findall(r"--[\w-]+|-s\b", text))
    for name, command in get_command(commands).commands.items():
        assert f"`{name}" in text
        for parameter in command.params:
            if parameter.param_type_name == "option":
                assert flags & {*parameter.opts, *parameter.secondary_opts}, (name, parameter.opts)


def test_the_catalogue_is_up_to_date():
    assert markdown() in (ROOT / "docs" / "catalogue.md").read_text("utf-8"), "run `make catalogue`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


def test_the_worked_strategy_keeps_the_contract(tmp_path):
    text = re.search(
        r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.DOTALL
    )
    (tmp_path / "band.py").write_text(text[1])
    sr.check_strategy(f"{tmp_path}/band.py::Band:width=0.1")


def test_every_public_name_loads():
    assert all(getattr(sr, name) for name in sr.__all__)
