"""From a spec such as `b1exp:eta=0.1` or `rules.py::Contrarian` to a strategy."""

import hashlib
import os
import pkgutil
import re
import reprlib
import sys
from collections.abc import Iterable
from dataclasses import fields
from functools import cache, lru_cache
from importlib import import_module, util
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sansregret.engine import Strategy
from sansregret.errors import InputError
from sansregret.parameters import instances, look_up
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.weight_table import WeightTable
from sansregret.tables import Table, is_frame, table_stem

Spec: TypeAlias = str | Strategy | pd.DataFrame | Table | os.PathLike[str]


@cache
def catalogue() -> dict[str, type[BuiltIn]]:
    """Every built-in strategy that a spec can name."""
    return dict(
        sorted((kind.name, kind) for kind in {*_classes().values()} if "name" in vars(kind))
    )


def expand(specs: Spec | Iterable[Spec]) -> list[Strategy]:
    """The strategies that specs stand for, one for each point of a grid like `eg:eta=0.01/0.1`."""
    strategies = [strategy for spec in as_list(specs) for strategy in _expand(spec)]
    if not strategies:
        raise InputError("Give at least one strategy. `sansregret list` shows them.")
    return strategies


def as_list(specs: Any) -> list[Any]:
    """One spec or several, as a list. Text and tables can be iterated, but each is one spec."""
    is_one = isinstance(specs, str) or _is_table(specs) or not isinstance(specs, Iterable)
    return [specs] if is_one else list(specs)


def is_weights_file(spec: object) -> bool:
    """Whether a spec is the name of a file that holds a table."""
    if isinstance(spec, str) and not re.match(r"[\w-]{2,}:|.*\.py::", spec.strip()):
        return table_stem(Path(spec)) is not None
    return isinstance(spec, os.PathLike)


def parse(spec: Spec) -> Strategy:
    """The one strategy that a spec stands for."""
    strategy, *others = _expand(spec)
    if others:
        raise InputError(f"'{spec}' is a grid of strategies. Pick one value, or compare them.")
    return strategy


def describe(strategy: Any) -> Any:
    """A built-in strategy as plain data, which `rebuild` reads. Users' own stay as they are."""
    if isinstance(strategy, tuple):
        return [describe(member) for member in strategy]
    if isinstance(strategy, WeightTable):
        return {"class": "WeightTable", **strategy.to_data()}
    if type(strategy) not in _classes().values():
        return strategy
    parameters = {each.name: describe(getattr(strategy, each.name)) for each in fields(strategy)}
    return {"class": type(strategy).__name__, "label": strategy._label, **parameters}


def rebuild(description: Any) -> Any:
    if isinstance(description, list):
        return tuple(map(rebuild, description))
    if not isinstance(description, dict):
        return description
    if description["class"] == "WeightTable":
        return WeightTable.from_data(description)
    parameters = {key: rebuild(value) for key, value in description.items()}
    kind, label = _classes()[parameters.pop("class")], parameters.pop("label")
    strategy = kind.__new__(kind)
    # Around __init__, since a subclass may take other arguments than its fields.
    values = {each.name: parameters.get(each.name, each.default) for each in fields(kind)}
    vars(strategy).update(values, _label=label)
    strategy.__post_init__()
    return strategy


@cache
def _classes() -> dict[str, type[BuiltIn]]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return {
        name: member
        for module in modules
        for name, member in vars(import_module(f"{__package__}.{module.name}")).items()
        if isinstance(member, type) and issubclass(member, BuiltIn)
    }


def _is_table(data: object) -> bool:
    if isinstance(data, pd.Series):
        return data.index.nlevels == 2
    return isinstance(data, Table) or (is_frame(data) and not isinstance(data, dict))


def _expand(spec: Spec) -> list[Strategy]:
    if isinstance(spec, Strategy):
        return [spec]
    if _is_table(spec) or is_weights_file(spec):
        return [WeightTable.read(spec)]
    if not isinstance(spec, str):
        raise InputError(
            "Give a strategy like sr.GBH(), a spec like 'gbh', or a DataFrame of dated weights, "
            f"not {reprlib.repr(spec)}."
        )
    file, _, rest = spec.strip().rpartition("::")
    name, _, settings = map(str.strip, rest.partition(":"))
    if file:
        return _labelled(name, _users_class(Path(file), name), settings)
    return list(_built_in(name, settings.lower()))


@lru_cache(maxsize=256)
def _built_in(name: str, settings: str) -> list[Strategy]:
    """They are frozen, so runs can share them."""
    name = look_up(name, catalogue(), "strategy")
    return _labelled(name, catalogue()[name], settings)


def _labelled(name: str, kind: type[Strategy], settings: str) -> list[Strategy]:
    strategies = []
    for label, strategy in instances(name, kind, settings):
        object.__setattr__(strategy, "_label", label)
        strategies.append(strategy)
    return strategies


def _users_class(file: Path, name: str) -> type[Strategy]:
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"There is no Python file {file}. Write a rule as FILE.py::ClassName.")
    # Named after its text, so that an edited file is loaded anew, and registered for pickle.
    module_name = f"rules_{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}"
    if module_name not in sys.modules:
        recipe = util.spec_from_file_location(module_name, file)
        assert recipe is not None
        module = sys.modules[module_name] = util.module_from_spec(recipe)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    classes = {
        key: member
        for key, member in vars(sys.modules[module_name]).items()
        if isinstance(member, type) and issubclass(member, Strategy) and member is not Strategy
    }
    return classes.get(name) or classes[look_up(name, classes, f"sr.Strategy class in {file}:")]
