"""The tables of `compare` for the runs on one market, as text."""

import math
from collections.abc import Callable, Iterable

from sansregret.report.numbers import UNKNOWN, fixed, percent, probability, wealth
from sansregret.report.tables import HINDSIGHT, Listing, Row, by_strategy, starred
from sansregret.studies.comparison import Comparison
from sansregret.studies.leads import rival_among


def all_of(result: Comparison) -> list[Listing]:
    """For the runs on one market: wealth, regret, the benchmark, and any rival's table."""
    rows, benchmarks = result.rows, {run.baseline.name for run in result}
    benchmark = benchmarks.pop() if len(benchmarks) == 1 else "each one's benchmark"
    rival = benchmark if result.against is None else rival_name(result)
    proved = all(run.regret.external_certificate is not None for run in result)
    listings = [performance(rows), regrets(rows, proved), against_benchmark(rows, benchmark, rival)]
    return listings if result.against is None else [*listings, leads(rows, rival)]


def rival_name(result: Comparison) -> str:
    """Of the rival that the runs on one market were given."""
    if isinstance(result.against, str) and result.against in [name for _, name in result.labels]:
        return result.against
    runs = {name: run for (_, name), run in zip(result.labels, result, strict=True)}
    return rival_among(runs, result.against).name


def performance(rows: Iterable[Row]) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "wealth": final_wealth,
        "a year": lambda row: percent(row["annual_return"]),
        "vol.": lambda row: percent(row["volatility"], 0),
        "Sharpe": lambda row: fixed(row["sharpe"]),
        "worst fall": lambda row: percent(row["max_drawdown"], 0),
        "traded": lambda row: percent(row["turnover"]),
        "fees paid": lambda row: fixed(row["fees_paid"], 3),
    }
    return by_strategy("What 1 became, after fees", columns, rows, "Traded is for each period.")


def final_wealth(row: Row) -> str:
    """A range, where the last digit of the prices decides the result."""
    low, high = row["rounding_low"], row["rounding_high"]
    return f"{_amount(low)} to {_amount(high)}" if low < high else wealth(row["log_wealth"])


def _amount(value: float) -> str:
    return wealth(math.log(value)) if 0 < value < math.inf else fixed(value, 0)


def regrets(rows: Iterable[Row], proved: bool) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "internal": lambda row: fixed(row["internal_regret"], 3),
        "bound": lambda row: fixed(row["internal_bound"]),
        "external": lambda row: fixed(row["external_regret"], 3),
        "bound ": lambda row: fixed(row["external_bound"]),
        "worst swap": lambda row: (
            f"{row['swap_from']} → {row['swap_to']}" if row["internal_regret"] > 1e-9 else UNKNOWN
        ),
    }
    note = "Internal is against the best swap, and external against the best constant weights."
    if not proved:
        note += " With absent assets those weights are searched for, not proved best."
    return by_strategy("Regret in log wealth, before fees", columns, rows, note)


def against_benchmark(rows: Iterable[Row], benchmark: str, rival: str) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "break-even fee": lambda row: (
            percent(row["break_even_fee"], 3) if row["break_even_fee"] else UNKNOWN
        ),
        "delayed": lambda row: wealth(row["delayed_log_wealth"]),
        "p": lambda row: probability(row["p_adjusted"]) if row["lead"] else UNKNOWN,
        "alpha": lambda row: percent(row["alpha"], 3),
        "beta": lambda row: fixed(row["beta"]),
        "info.": lambda row: fixed(row["information_ratio"]),
        "Sortino": lambda row: fixed(row["sortino"]),
        "Calmar": lambda row: fixed(row["calmar"]),
    }
    note = (
        "At the break-even fee the lead is gone. Delayed is the wealth with each trade one period "
        f"late. p tests the lead over {rival}, allowing for all the strategies tried. Alpha is for "
        "each period."
    )
    return by_strategy(f"Against {benchmark}, and against risk", columns, rows, note)


def leads(rows: Iterable[Row], rival: str) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "lead": lambda row: fixed(row["lead"], 3),
        "p alone": lambda row: probability(row["p_value"]),
        "p adjusted": lambda row: probability(row["p_adjusted"]),
    }
    note = "The lead is in log wealth, after fees. The adjusted p allows for all those tried."
    others = [row for row in rows if row["strategy"] != rival]
    return by_strategy(f"Is the lead over {rival} more than luck?", columns, others, note)


def years(result: Comparison) -> Listing:
    """For the runs on one market."""
    tables = [run.by_year for run in result]
    columns = [table["return"] for table in tables] + [tables[0]["benchmark_return"]]
    names = [starred(row["strategy"], row["hindsight"]) for row in result.figures()]
    rows = [[str(year), *(percent(column[year]) for column in columns)] for year in tables[0].index]
    note = "The first and the last year may be parts of one."
    if any(run.hindsight for run in result):
        note += HINDSIGHT
    return Listing(
        "Return by year, after fees", ["year", *names, result[0].baseline.name], rows, note
    )
