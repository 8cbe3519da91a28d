"""sansregret combine"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sansregret.cli import options, terminal
from sansregret.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from sansregret.experts import Combination

MOST_ROWS_SHOWN = 10
_RULES = "mlpoly, boa, hedge, poly, regret-matching, blackwell, blum-mansour or fixed-share."


def combine(
    file: Annotated[Path, Argument(metavar="FILE", help="A table of forecasts and outcomes.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The outcomes. Empty if not known yet.")],
    experts: Annotated[
        str | None, Option(metavar="A,B,…", help="The forecasts. By default, the other numbers.")
    ] = None,
    rule: Annotated[str, Option(metavar="SPEC", help=_RULES)] = "mlpoly",
    loss: Annotated[
        str, Option(metavar="NAME", help="square, absolute, percentage or pinball.")
    ] = "square",
    tau: Annotated[
        float | None, Option(parser=options.share, metavar="SHARE", help="Pinball's quantile.")
    ] = None,
    block: Annotated[int, Option(metavar="ROWS", help="How many are issued together.")] = 1,
    delay: Annotated[int, Option(metavar="ROWS", help="How late outcomes arrive.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's prediction and weights.")
    ] = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """What is the best running blend of these forecasts?

    Each row is blended with weights learned from earlier outcomes. Rows without an outcome get a
    prediction too, so add tomorrow's forecasts to the file to predict tomorrow.
    """
    from sansregret.experts import combination
    from sansregret.experts.sheet import as_sheet
    from sansregret.tables import check_table_output, read_table, write_table

    if out is not None:
        check_table_output(out, [file])
    table = read_table(file, date_format=date_format, decimal=decimal, sheet=sheet)
    names = None if experts is None else [name.strip() for name in experts.split(",")]
    forecasts, outcomes, notes = as_sheet(table, target, names)
    for line in notes:
        terminal.note(line)
    if block == 1 and table.dates is not None and table.dates.value_counts().median() > 1:
        terminal.note("Rows share their date. If they are issued together, give --block.")
    mix = combination.combine(forecasts, outcomes, rule, loss, tau=tau, block=block, delay=delay)
    if not mix.rows_scored:
        raise InputError(f"No row of {file} has both a forecast and a value of {outcomes.name}.")
    if out is not None:
        rows = mix.weights.add_prefix("weight_")
        rows.insert(0, "outcome", outcomes)
        rows.insert(1, "prediction", mix.predictions)
        write_table(rows, out, inputs=[file])
        terminal.note(f"Wrote {out}")
    setting = {"target": outcomes.name, "tau": tau, "block": block, "delay": delay}
    if as_json:
        terminal.show_json(setting | _answer(mix, _ahead(mix, outcomes)))
    else:
        terminal.say(_setting(mix, **setting))
        terminal.say()
        _show_scores(mix)
        _show_predictions(_ahead(mix, outcomes))


def _ahead(mix: "Combination", outcomes: "pd.Series[float]") -> list[tuple[str, float]]:
    """The predictions after the last known outcome, each with the name of its row."""
    import pandas as pd

    from sansregret.tables import show_date

    start = outcomes.notna().to_numpy().nonzero()[0][-1] + 1
    rows = outcomes.index[start:]
    if isinstance(rows, pd.DatetimeIndex):
        names = [*map(show_date if rows.is_normalized else str, rows)]
    else:
        names = [f"{rows.name} {row}" if rows.name else f"row {row + 1}" for row in rows]
    return list(zip(names, mix.predictions.iloc[start:], strict=True))


def _answer(mix: "Combination", ahead: list[tuple[str, float]]) -> dict[str, Any]:
    return {
        "rule": mix.rule,
        "loss": mix.loss,
        "rows": len(mix.predictions),
        "rows_scored": mix.rows_scored,
        "mean_loss": mix.mean_loss,
        "plain_mean_loss": mix.plain_mean_loss,
        "best_expert": mix.best_expert,
        "best_expert_loss": mix.best_expert_loss,
        "best_blend": mix.best_blend.to_dict(),
        "best_blend_loss": mix.best_blend_loss,
        "experts": mix.experts.to_dict("index"),
        "next_weights": mix.next_weights.to_dict(),
        "predictions": [{"row": row, "prediction": value} for row, value in ahead],
    }


def _setting(mix: "Combination", target: Any, tau: Any, block: Any, delay: Any) -> str:
    rows, n = mix.weights.shape
    issued = "one at a time" if block == 1 else f"in blocks of {block:,} from the first"
    unknown = f" but the last {delay:,}" if delay else ""
    return (
        f"{mix.rule} blends {n:,} forecast{'s' * (n > 1)} of {target} under the {mix.loss} loss"
        f"{f' at tau {tau:g}' if tau else ''}. Rows scored: {mix.rows_scored:,} of {rows:,}. "
        f"Rows are issued {issued}, knowing every earlier outcome{unknown}."
    )


def _show_scores(mix: "Combination") -> None:
    from sansregret.report.numbers import percent
    from sansregret.report.tables import Listing

    losses = {
        f"running blend ({mix.rule})": mix.mean_loss,
        "plain mean": mix.plain_mean_loss,
        f"best expert in hindsight ({mix.best_expert})": mix.best_expert_loss,
        "best fixed blend in hindsight": mix.best_blend_loss,
    }
    rows = [[name, _figure(value)] for name, value in losses.items()]
    terminal.show(Listing("How the blend compares", ["forecast", "mean loss"], rows))

    columns = {
        "expert": map(str, mix.experts.index),
        "rows": map("{:,}".format, mix.experts["rows"]),
        "mean loss": map(_figure, mix.experts["mean_loss"]),
        "blend's loss": map(_figure, mix.experts["blend_loss"]),
        "weight now": map(percent, mix.next_weights),
        "best fixed": map(percent, mix.best_blend),
    }
    note = (
        "Both losses are on the expert's own rows. In the best fixed blend, the plain mean stands "
        "in for an absent expert."
    )
    if (mix.experts["rows"] == mix.rows_scored).all():
        note = ""
        del columns["rows"], columns["blend's loss"]
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    terminal.show(Listing("The experts", list(columns), rows, note))


def _show_predictions(ahead: list[tuple[str, float]]) -> None:
    from sansregret.report.tables import Listing

    if ahead:
        rows = [[row, _figure(value, 8)] for row, value in ahead[:MOST_ROWS_SHOWN]]
        rest = len(ahead) - len(rows)
        note = f"And {rest:,} more. --out and --json give them all." if rest else ""
        terminal.show(Listing("After the last known outcome", ["row", "prediction"], rows, note))


def _figure(value: float, digits: int = 6) -> str:
    from sansregret.report.numbers import UNKNOWN

    return UNKNOWN if math.isnan(value) else f"{value:.{digits}g}"
