"""Named rules with checked parameters, and the text form `name:key=value,key=value`."""

import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any, TypeVar

from sansregret.errors import InputError

Rule = TypeVar("Rule")

MAX_GRID = 100_000


def parameter(
    default: Any,
    low: float = 0.0,
    high: float = 1e12,
    *,
    above: bool = False,
    whole: bool = False,
    words: tuple[str, ...] = (),
) -> Any:
    """A dataclass field that takes a number in a range, or one of some words.

    `above` leaves out `low` itself, and a `low` of infinity allows only the words.
    """

    def checked(name: str, value: Any) -> Any:
        if value is None and default is None:
            return None
        if isinstance(value, str) and value.lower() in words:
            return value.lower()
        number: Any = value if isinstance(value, Real) else math.nan
        # Compared as it is, since a whole number can be too large for a float.
        fits = low <= number <= high and not (above and number == low)
        if fits and (not whole or number % 1 == 0):
            return int(number) if whole else float(number)
        allowed = [f"'{word}'" for word in words]
        if low < math.inf:
            kind = "a whole number" if whole else "a number"
            allowed.insert(0, f"{kind} {'above' if above else 'from'} {low:g} up to {high:g}")
        raise InputError(f"{name} must be {' or '.join(allowed)}, not {_brief(value)}.")

    return field(default=default, metadata={"checked": checked})


def choice(*words: str) -> Any:
    """A dataclass field that takes one of these words, by default the first."""
    return parameter(words[0], math.inf, words=words)


def check_parameters(rule: Any) -> None:
    """Check a frozen dataclass's parameters, and give each its one proper type."""
    for entry in fields(rule):
        if "checked" in entry.metadata:
            value = entry.metadata["checked"](entry.name, getattr(rule, entry.name))
            object.__setattr__(rule, entry.name, value)


def spell(name: str, rule: Any) -> str:
    """A dataclass's spec, with the parameters that differ from their defaults."""
    changed = [
        f"{entry.name}={_text(getattr(rule, entry.name))}"
        for entry in fields(rule)
        if getattr(rule, entry.name) != entry.default
    ]
    return f"{name}:{','.join(changed)}" if changed else name


def look_up(name: str, known: Iterable[str], what: str) -> str:
    """The known name that this one spells in any letter case."""
    spellings = {candidate.lower(): candidate for candidate in known}
    if name.lower() in spellings:
        return spellings[name.lower()]
    close = get_close_matches(name.lower(), spellings, 1)
    hint = f" Did you mean {spellings[close[0]]}?" if close else ""
    choices = f"Choose from: {', '.join(spellings.values())}." if spellings else "There are none."
    raise InputError(f"Unknown {what} '{name}'.{hint} {choices}")


def instances(name: str, make: Callable[..., Rule], settings: str) -> Iterator[tuple[str, Rule]]:
    """Each point of the grid `key=a/b,key=c` as its own spec, and the rule made from it."""
    accepted = inspect.signature(make).parameters.values()
    takes_any = any(entry.kind is entry.VAR_KEYWORD for entry in accepted)
    names = [entry.name for entry in accepted if not entry.kind.name.startswith("VAR")]
    grid: dict[str, list[str]] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, _, values = map(str.strip, setting.partition("="))
        if not values:
            raise InputError(f"Write the parameters of {name} as key=value, not '{setting}'.")
        key = key if takes_any else look_up(key, names, f"parameter of {name}:")
        if key in grid:
            raise InputError(f"{name} is given {key} twice. For a grid, write {key}=a/b.")
        grid[key] = [value.strip() for value in values.split("/")]
    if needed := [
        e.name for e in accepted if e.name in names and e.default is e.empty and e.name not in grid
    ]:
        raise InputError(f"{name} needs a value for {', '.join(needed)}.")
    if (size := math.prod(map(len, grid.values()))) > MAX_GRID:
        raise InputError(f"The grid of {name} has {size:,} points. The limit is {MAX_GRID:,}.")
    for point in itertools.product(*grid.values()):
        texts = dict(zip(grid, point, strict=True))
        label = ",".join(f"{key}={text}" for key, text in texts.items())
        rule = make(**{key: _value(text) for key, text in texts.items()})
        yield f"{name}:{label}" if label else name, rule


def _brief(value: Any) -> str:
    too_large = isinstance(value, int) and abs(value) > sys.float_info.max
    return "a number of over 308 digits" if too_large else repr(value)


def _value(text: str) -> Any:
    if len(text) > sys.float_info.max_10_exp and text.lstrip("+-").isdecimal():
        return float(text)  # as a whole number, it would overflow any arithmetic with floats
    for read in int, float, lambda numbers: tuple(map(float, numbers.split())):
        try:
            return read(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_text, value))
    return str(value).removesuffix(".0")
