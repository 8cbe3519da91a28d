"""MkDocs hooks: the site is docs/, the pages at the repository's root, and an API reference."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

import sansregret as sr

ROOT = Path(__file__).parents[1]
FROM_ROOT = ["CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "CITATION.cff", "examples/*.py"]
# Our tables hold sentences, which the theme would not wrap.
STYLE = ".rst-content table.docutils td, .rst-content table.docutils th { white-space: normal }"


def on_files(files: Files, config: Any) -> None:
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    for path in (path for pattern in FROM_ROOT for path in ROOT.glob(pattern)):
        name = path.relative_to(ROOT).as_posix()
        files.append(File.generated(config, name, abs_src_path=str(path)))
    files.append(File.generated(config, "site.css", content=STYLE))
    for title, names in _sections().items():
        text = "\n".join([f"# {title}\n", *map(_entry, names, names.values())])
        files.append(File.generated(config, _address(title), content=text))


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links are written for the repository, and on the site all pages are in one folder."""
    return re.sub(r"\]\((docs/|\.\./)", "](", markdown.replace("../README.md", "index.md"))


def _sections() -> dict[str, dict[str, Any]]:
    top = dict(_public(sr, "sr"))
    strategies = {
        name: value
        for name, value in top.items()
        if value.__module__.startswith("sansregret.strategies") and inspect.isclass(value)
    }
    return {
        "Functions and results": {name: top[name] for name in top if name not in strategies},
        "Strategy classes": strategies,
        "Experts and forecasts": dict(_public(sr.experts, "sr.experts")),
        "Plots": dict(_public(sr.plot, "sr.plot")),
    }


def _public(module: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name.lower())):
        if callable(value := getattr(module, name)):
            yield f"{prefix}.{name}", value


def _entry(name: str, value: Any) -> str:
    # A strategy's methods are the engine's business, and `Strategy` describes them once.
    is_rule = value.__module__.startswith("sansregret.strategies")
    options = f"heading: {name}, "
    options += "members: false" if is_rule else f"inherited_members: {value is not sr.InputError}"
    return f"::: {value.__module__}.{value.__name__}\n    options: {{{options}}}\n"


def _address(title: str) -> str:
    return f"reference/{title.lower().replace(' ', '-')}.md"
