"""The hooks that take only a few lines."""

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows, name_options
from sansregret.accounts.importers.naming import are_options
from sansregret.accounts.importers.positions import draft_positions
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, each, within
from sansregret.accounts.questions import Question
from sansregret.accounts.schema import TRADES, of_kind


def avanza(section: Section) -> pd.DataFrame:
    """Splits, mergers and rights are all "Övrigt", which means other."""
    rows = draft_rows(section)
    free = ~(rows["amount"].abs() > 0)
    other = (rows["word"] == "Övrigt") & (rows["shares"] != 0) & (rows["isin"] != "")
    amend(rows, other & free, kind="reorganisation")
    # A dividend in shares is a spin-off.
    amend(rows, of_kind(rows, "dividend") & free & (rows["shares"] != 0), kind="reorganisation")
    amend(rows, of_kind(rows, "dividend", "tax", "fee"), shares=0.0)
    return rows


def etrade(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # A dividend's reinvestment is a second row of the same action.
    amend(rows, of_kind(rows, "dividend") & (rows["shares"] > 0) & (rows["amount"] < 0), kind="buy")
    amend(rows, of_kind(rows, "split") & (rows["shares"] == 0), kind="merger")  # cash in lieu
    name_options(rows, rows["name"], r"^(PUT|CALL) \S+ \d\d/\d\d/\d\d [\d.]+")
    # An index option is settled as Sold, whichever way its cash goes.
    paid = are_options(rows) & (rows["shares"] > 0) & (rows["amount"] < 0)
    amend(rows, of_kind(rows, "sell") & paid, kind="buy")
    return rows


def freetrade(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    old, new = (
        section.numbers_under(f"Stock Split Rate of Share Outturn {x}") for x in ("From", "To")
    )
    amend(rows, of_kind(rows, "split_ratio"), shares=np.nan_to_num(new / old))
    amend(rows, rows["word"] == "FREESHARE_ORDER", fee=0.0, tax=0.0)  # Freetrade pays them
    return rows


def ishares(section: Section) -> pd.DataFrame:
    """Its futures only stand in for the fund's cash, and are worth nothing themselves."""
    rows = draft_positions(section)
    amend(rows, rows["value"] == 0, shares=0.0, weight=0.0, asset_class="")
    return rows


def hargreaves_lansdown(section: Section) -> pd.DataFrame:
    """Prices are in pence, though a fund's are quoted in pounds."""
    rows = draft_rows(section)
    return rows.assign(price=rows["price"] / 100, price_currency=rows["currency"])


def robinhood(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    surrendered = each(section.text_under("Quantity"), lambda cell: cell.endswith("S"))
    amend(rows, surrendered, shares=-rows["shares"])
    # The shares that were lent out earn their part of a dividend in a row of its own.
    unlent = rows["dividend_shares"].where(rows["word"] == "CDIV", 0.0)
    unlent = unlent.groupby([rows["symbol"], rows["date"]], observed=True).transform("max")
    amend(rows, rows["word"] == "MDIV", dividend_shares=rows["dividend_shares"] + unlent)
    name_options(rows, rows["detail"], r"\S+ \d+/\d+/\d+ (Call|Put) \$[\d,.]+")
    return rows


def schwab(section: Section) -> pd.DataFrame:
    """The history that came from TD Ameritrade has its tickers in the descriptions."""
    rows = draft_rows(section)
    tickers = within(rows["name"], r"^TDA TRAN - .*\(([A-Z.]{1,6})\)")
    unnamed = each(rows["symbol"], lambda symbol: not symbol or symbol[0].isdigit())
    amend(rows, (tickers != "") & unnamed & ~of_kind(rows, "option"), symbol=tickers)
    amend(rows, tickers != "", name="")
    _pay_interest_in_units(rows)
    return rows


def _pay_interest_in_units(rows: pd.DataFrame) -> None:
    """As TD Ameritrade's settlement fund does."""
    in_units = of_kind(rows, "interest") & (rows["shares"] > 0) & ~(rows["amount"].abs() > 0)
    amend(rows, in_units, amount=rows["shares"])


def swissquote(section: Section) -> pd.DataFrame:
    """An event has a row for its shares, with a balance of 0, and one for its cash, with 1 unit."""
    rows = draft_rows(section)
    amend(rows, rows["amount"].isna(), cash_balance=np.nan)
    of_cash = (rows["shares"] == 1) & (rows["amount"].abs() > 0)
    amend(rows, of_cash & of_kind(rows, "merger", "reorganisation"), shares=0.0)
    # Costs are in the currency of the price. Those of a dividend are the tax that was withheld.
    rates = (rows["amount"] / section.numbers_under("Net Amount|Nettobetrag")).abs()
    amend(rows, rates.between(0, np.inf, inclusive="neither"), fee=rows["fee"] * rates)
    amend(rows, of_kind(rows, "dividend"), tax=rows["fee"], fee=0.0, shares=0.0)
    # A reversal repeats the quantity of the row that it undoes.
    undoing = each(rows["word"], lambda word: word.startswith("Storno"))
    amend(rows, undoing & of_kind(rows, "reorganisation"), shares=-rows["shares"])
    return rows


def td_ameritrade(section: Section) -> pd.DataFrame:
    """Quantities have no sign. The old shares of an exchange are those with no ticker."""
    rows = draft_rows(section)
    amend(rows, of_kind(rows, "cash") & (rows["shares"] != 0), kind="ask")
    legs = of_kind(rows, "merger") & (rows["shares"] != 0)
    unnamed = legs & (rows["symbol"] == "")
    amend(rows, unnamed, symbol=within(rows["word"], r"\((\w+)\)$"), shares=-rows["shares"].abs())
    surplus = np.sign(rows["shares"]).where(legs, 0).groupby(rows["date"]).transform("sum")
    if (unclear := legs & (surplus > 0)).any():
        question = Question(
            "exchanges with no sign",
            "the rows do not say which shares left. Put a minus sign before their quantity.",
            {"signed": "The signs are right as they stand: shares above 0 came in."},
            **section.about(rows["line"][unclear]),
        )
        section.doubts.ask(question)
    _pay_interest_in_units(rows)
    return rows


def wealthfolio(section: Section) -> pd.DataFrame:
    """A trade goes by its quantity and price, and a split's ratio can stand in either column."""
    rows = draft_rows(section)
    amend(rows, of_kind(rows, *TRADES) & (rows["price"] > 0), gross=np.nan)
    amend(rows, of_kind(rows, "split_ratio") & (rows["gross"] > 0), shares=rows["gross"])
    return rows


def webull(section: Section) -> pd.DataFrame:
    """An order of several legs has a row with no symbol, and under it a nameless one for each."""
    rows = draft_rows(section)
    legs = (rows["name"] == "") & (rows["symbol"] != "")
    amend(rows, (rows["symbol"] == "") & legs.shift(-1, fill_value=False), kind="ignore")
    return rows
