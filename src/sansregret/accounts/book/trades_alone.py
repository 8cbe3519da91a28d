"""Accounts that list no deposits. They have no cash: purchases are paid in, and sales paid out."""

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import changed, rows_like
from sansregret.accounts.book.shares.counting import ShareCount
from sansregret.accounts.findings import Findings
from sansregret.accounts.owners import have_cash
from sansregret.accounts.schema import of_kind, place
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.display import show_some
from sansregret.errors import InputError


def with_trades_alone_marked(rows: pd.DataFrame, stated: pd.DataFrame) -> pd.DataFrame:
    alone = ~have_cash(rows, stated)
    if (unnamed := rows["amount"].isna() & ~alone).any():
        raise InputError(
            f"{place(rows[unnamed].iloc[0])}: a currency trade does not say what was bought. "
            "Add the field Symbol to the export."
        )
    rows = rows.assign(cashless=alone)
    # Without cash, only the commission of a currency exchange is a cost.
    exchanges = rows[alone & of_kind(rows, "exchange")]
    rows = changed(rows, exchanges.index, amount=-exchanges["fee"] - exchanges["tax"])
    idle = rows.index[of_kind(rows, "sweep", "ignore")]
    return changed(rows, idle, fee=0.0, tax=0.0)


def dividends_by_prices(count: ShareCount, findings: Findings) -> pd.DataFrame:
    """For a list of trades alone that has no dividends, those that the prices tell of."""
    rows, valuation = count.rows, count.valuation
    if not rows["cashless"].any():
        return rows[:0]
    alone = rows.loc[rows["cashless"], ["owner", "kind", "source"]]
    listing = alone["owner"][of_kind(alone, "dividend")].unique()
    owners = alone.loc[~alone["owner"].isin(listing), ["owner"]].drop_duplicates()
    paid = _dividends_per_share(valuation, count.splits) if len(owners) else None
    for owner, own in alone.groupby("owner"):
        if owner in listing:
            ending = "and its dividends as paid out."
        elif paid is not None:
            ending = "and the prices' dividends as paid out."
        else:
            ending = "as paid out. No dividends are known."
        files = show_some(filter(None, own["source"].unique()))
        if not files or (rows["source"].isin(own["source"].unique()) & ~rows["cashless"]).any():
            files = f"One account in {files or 'the export'}"
        findings.notes.append(
            f"{files} lists no deposits, so it is taken as trades alone, with no cash: purchases "
            f"count as paid in, and sales {ending}"
        )
    if paid is None:
        return rows[:0]
    paid = paid.merge(owners, how="cross")
    # A weekend's trades come before Monday's ex-date.
    days, closes, one_day = valuation.days, paid["close"], np.timedelta64(1, "D")
    eve = paid.assign(date=np.minimum(days[closes] - one_day, days[closes - 1] + 3 * one_day))
    splits = eve.merge(count.splits, "left", ["column", "close"], suffixes=("", "_of_split"))
    ratios = np.where(splits["date_of_split"] > splits["date"], splits["ratio"], 1.0)
    amounts = count.held(eve) * ratios * paid["per_share"].to_numpy()
    paid = paid.assign(date=days[closes], currency=valuation.currency, cashless=True)
    held = abs(amounts) > 1e-9
    return rows_like(paid[held], kind="dividend", amount=amounts[held], assumed=False)


def _dividends_per_share(valuation: Valuation, splits: pd.DataFrame) -> pd.DataFrame | None:
    market, quotes = valuation.market, valuation.quotes
    if market.dividends is not None:
        paid = market.dividends[1:]
    elif market.adjusted:
        before = quotes[:-1].copy()
        before[splits["close"] - 1, splits["column"]] /= splits["ratio"]
        # What an adjusted close gains on the quoted one, but for rounding, is a dividend.
        with np.errstate(all="ignore"):
            paid = before - quotes[1:] / market.relatives
        paid = np.where(np.isfinite(paid) & (paid > 5e-4 * quotes[1:]), paid, 0.0)
    else:
        return None
    periods, columns = np.nonzero(paid > 0)
    return pd.DataFrame(
        {"close": periods + 1, "column": columns, "per_share": paid[periods, columns]}
    )
