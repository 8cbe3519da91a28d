"""Reading and booking 100,000 transactions in 500 assets over 20 years, against read_csv."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.tools import (
    Result,
    against_release,
    arrow_on_every_core,
    peak_bytes,
    prices,
    seconds,
)


def history(closes: pd.DataFrame, count: int) -> pd.DataFrame:
    """Purchases, sales of half as many shares, dividends and deposits, in the plain layout."""
    rng = np.random.default_rng(count)
    days = np.sort(rng.integers(len(closes), size=count))
    assets = rng.integers(closes.shape[1], size=count)
    turn = pd.Series(assets).groupby(assets).cumcount().to_numpy() % 5
    kinds = np.array(["buy", "sell", "buy", "dividend", "deposit"])[turn]
    shares = np.where(turn == 1, -rng.integers(1, 50, count), rng.integers(50, 100, count))
    price = (closes.to_numpy()[days, assets] * rng.uniform(0.99, 1.01, count)).round(2)
    rows = pd.DataFrame({"date": closes.index[days], "action": kinds})
    rows = rows.assign(symbol=closes.columns[assets], quantity=abs(shares), price=price, fee=1.0)
    rows["amount"] = np.where(turn < 3, -shares * price - 1, 10 * price).round(2)
    rows.loc[turn >= 3, ["quantity", "price", "fee"]] = np.nan
    first = {"date": closes.index[:1], "action": "deposit", "amount": rows["amount"].abs().sum()}
    return pd.concat([pd.DataFrame(first), rows], ignore_index=True)[list(rows)]


def as_schwab(rows: pd.DataFrame) -> pd.DataFrame:
    def dollars(column: str) -> pd.Series:
        return rows[column].map("${:,.2f}".format, na_action="ignore").str.replace("$-", "-$")

    words = {"buy": "Buy", "sell": "Sell", "dividend": "Cash Dividend", "deposit": "Wire Received"}
    columns = {"Date": rows["date"].dt.strftime("%m/%d/%Y"), "Action": rows["action"].map(words)}
    columns |= {"Symbol": rows["symbol"], "Description": "A COMPANY", "Quantity": rows["quantity"]}
    columns |= {"Price": dollars("price"), "Fees & Comm": dollars("fee")}
    total = pd.DataFrame({"Date": ["Transactions Total"], "Amount": f"{rows['amount'].sum():.2f}"})
    return pd.concat([pd.DataFrame(columns | {"Amount": dollars("amount")})[::-1], total])


def as_downloaded(closes: pd.DataFrame) -> pd.DataFrame:
    """A row for each price, by ticker, with quarterly dividends and one price in 500 missing."""
    rows = closes.rename_axis(columns="ticker").unstack().rename("close").reset_index()
    rows["dividends"] = (0.004 * rows["close"]).round(2).where(rows.index % 63 == 0, 0.0)
    kept = (rows.index % 499 > 0) | (rows["date"] == closes.index[0])
    return rows[kept].assign(splits=1.0, currency="USD")


def audit(account: Path, closes: Path) -> object:
    return sr.audit(sr.read_account(account), sr.read_market(closes)).money


def read_both(account: Path, closes: Path) -> object:
    return pd.read_csv(account), pd.read_csv(closes)


def measure(count: int = 100_000, days: int = 5040, assets: int = 500) -> Iterator[Result]:
    closes = prices(days, assets).round(4)
    rows = history(closes, count)
    with tempfile.TemporaryDirectory() as folder, arrow_on_every_core():
        plain, schwab, wide, quoted = (Path(folder, f"{name}.csv") for name in "abcd")
        rows.to_csv(plain, index=False)
        as_schwab(rows).to_csv(schwab, index=False)
        closes.to_csv(wide)
        as_downloaded(closes).to_csv(quoted, index=False)
        for label, files in {
            "plain layout, a column of prices for each asset": (plain, wide),
            "Schwab's layout, the same prices": (schwab, wide),
            "Schwab's layout, a row for each price": (schwab, quoted),
        }.items():
            ours = partial(audit, *files)
            yield label, *seconds(ours, partial(read_both, *files), turns=7), peak_bytes(ours)
        work = f"sr.audit(sr.read_account({str(schwab)!r}), sr.read_market({str(quoted)!r})).money"
        yield "Schwab's layout, a row for each price, against the release", *against_release(work)

        # In proportion, this ratio is at most 1. A tenth of the days have a tenth of the prices.
        few, early = Path(folder, "few.csv"), Path(folder, "early.csv")
        history(closes[: days // 10], count // 10).to_csv(few, index=False)
        closes[: days // 10].to_csv(early)
        large, small = seconds(partial(audit, plain, wide), partial(audit, few, early))
        yield "plain layout, against ten audits of a tenth of the history", large, 10 * small
