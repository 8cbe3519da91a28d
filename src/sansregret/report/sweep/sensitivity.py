"""How a result changes with a parameter."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from sansregret.errors import InputError
from sansregret.report.backtest.subjects import Runs, all_runs
from sansregret.report.drawing import curves
from sansregret.report.drawing.curves import Curve
from sansregret.report.drawing.scales import wealth_axis
from sansregret.report.drawing.style import figure_and_axes, heading, legend, literal
from sansregret.report.sweep import results as sweeps
from sansregret.studies.comparison import Comparison


def sensitivity(
    result: pd.DataFrame | Runs, parameter: str, value: str = "final_wealth", ax: Axes | None = None
) -> Figure:
    """The column `value` against `parameter`: a key of the specs, or a column such as `fee`.

    Each strategy has a line for each market, fee and calendar, averaged over subsets of
    assets: geometrically for wealth. One with no number for the key, such as `eg:eta=auto` or
    `gbh` along `eta`, is a dashed level.

    Args:
        result: A sweep's table, a comparison, or a list of runs.
        parameter: What goes along the horizontal axis.
        value: A column of the sweep's table, or of `Comparison.table`.
        ax: Axes to draw on, in place of a new figure.

    Examples:
        >>> result = sr.compare(["eg:eta=0.01/0.1/1/auto", "gbh"], sr.load_dataset("djia"))
        >>> sr.plot.sensitivity(result, "eta").savefig("eta.svg")
    """
    is_wealth = value == "final_wealth"
    column = "log_wealth" if is_wealth else value
    table = result if isinstance(result, pd.DataFrame) else _table_of(result, column)
    sweeps.require(table, "strategy", column)
    if not pd.api.types.is_numeric_dtype(table[column]):
        raise InputError(f"{value} is not a number. Draw one that is, such as final_wealth.")
    points, categories = _points(table, parameter)
    points["y"] = table[column].to_numpy(float)

    figure, ax = figure_and_axes(ax)
    lines = [
        _curve(str(name), rows, points["x"]) for name, rows in points.groupby("line", sort=False)
    ]
    entries = curves.draw(ax, lines)
    _parameter_axis(ax, parameter, points["x"].dropna(), categories)
    if is_wealth:
        wealth_axis(ax)
    repeats = points.groupby(["line", "x"], dropna=False).size()
    notes = ["After fees, on a log scale"] if is_wealth else []
    if repeats.max() > 1:
        count = f"up to {repeats.max():,}" if repeats.nunique() > 1 else f"{repeats.max():,}"
        notes.append(f"{'geometric mean' if is_wealth else 'Mean'} of {count} runs")
    heading(ax, f"{value.replace('_', ' ').capitalize()} against {parameter}", "; ".join(notes))
    legend(ax, entries)
    return figure


def _table_of(result: Runs, column: str) -> pd.DataFrame:
    runs = result if isinstance(result, Comparison) else Comparison(tuple(all_runs(result)))
    table = pd.DataFrame(runs.figures("fee", "lag", column))
    return table.assign(size=[run.market.n_assets for run in runs])


def _points(table: pd.DataFrame, parameter: str) -> tuple[pd.DataFrame, list[str]]:
    """Each row's line and place on it (NaN for a level), and the places' names, if words."""
    specs, keys = table["strategy"].astype(str), sweeps.spec_keys(table)
    if parameter in keys and parameter not in sweeps.varying(table, (parameter,)):
        given = specs.map(lambda spec: sweeps.settings(spec).get(parameter))
        x = pd.to_numeric(given, errors="coerce")
        in_words = x.isna().all()
        on_line = given.notna() if in_words else x.notna()
        specs = specs.mask(on_line, specs.map(lambda spec: sweeps.without(spec, parameter)))
    elif parameter in table:
        given = table[parameter].astype(str).fillna("none")
        x = pd.to_numeric(given, errors="coerce")
        in_words, on_line = x.isna().any(), given.notna()
    else:
        known = ", ".join([*keys, *sweeps.varying(table, ("size", *sweeps.CONDITIONS))]) or "none"
        raise InputError(
            f"No spec or column sets '{parameter}'. These parameters are set: {known}."
        )
    categories = list(given.dropna().unique()) if in_words else []
    if in_words:
        x = given.map({word: place for place, word in enumerate(categories)})
    # Plain `eg` must not join the line that `eg:eta=…` makes.
    specs = specs.mask(~on_line & specs.isin(specs[on_line]), specs + f" (default {parameter})")
    parts = zip(
        sweeps.strategy_labels(specs, table), sweeps.conditions(table, parameter), strict=True
    )
    names = [", ".join(filter(None, both)) for both in parts]
    return pd.DataFrame({"line": names, "x": x.to_numpy(float)}), categories


def _curve(name: str, rows: pd.DataFrame, every_x: "pd.Series[float]") -> Curve:
    if rows["x"].isna().all():
        ends = np.array([every_x.min(), every_x.max()])
        marker = "_" if every_x.nunique() == 1 else ""
        return Curve(name, ends, np.full(2, rows["y"].mean()), True, marker)
    means = rows.groupby("x")["y"].mean()
    return Curve(name, means.index.to_numpy(), means.to_numpy(), marker="o")


def _parameter_axis(ax: Axes, parameter: str, x: "pd.Series[float]", categories: list[str]) -> None:
    ax.set_xlabel(literal(parameter))
    if categories:
        ax.set_xticks(range(len(categories)), [literal(word, 12) for word in categories])
        return
    if 0 < 20 * x.min() <= x.max():
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if x.max() < 1e4 * x.min() else (1,)))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=(x % 1 == 0).all(), steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(
        lambda at, _: f"{100 * at:g}%" if parameter in ("fee", "band") else f"{at:g}"
    )
