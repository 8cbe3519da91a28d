"""Accounts of a few rows, on a few weeks of prices."""

import pandas as pd
import pytest

import sansregret as sr
from reference.exports import long_prices
from reference.slow_book import COLUMNS

DAYS = pd.bdate_range("2024-01-15", periods=12, name="date")
WEEKS = pd.bdate_range("2024-01-15", periods=40, name="date")


def rows(*items):
    """Each is a weekday's number or a date, and then the rest of the plain layout."""
    padded = [
        (
            WEEKS[day] if isinstance(day, int) else pd.Timestamp(day),
            *rest,
            *[None] * (6 - len(rest)),
        )
        for day, *rest in items
    ]
    return pd.DataFrame(padded, columns=COLUMNS)


def cash(day, action, amount, symbol=""):
    return day, action, symbol, None, None, None, amount


def deposit(day, amount):
    return cash(day, "deposit", amount)


def market(**closes):
    return sr.Market.from_prices(pd.DataFrame(closes, DAYS, dtype=float))


def long_market(splits=None, jumps="real", **closes):
    """Over eight weeks. `splits` has a ratio for some days and assets."""
    closes = pd.DataFrame(closes, WEEKS, dtype=float)
    if splits is None:
        return sr.Market.from_prices(closes, jumps=jumps)
    ratios = pd.DataFrame(1.0, WEEKS, closes.columns)
    for (day, name), ratio in splits.items():
        ratios.loc[WEEKS[day], name] = ratio
    return sr.Market.from_prices(long_prices(closes, 0 * ratios, ratios))


def step(day, before, after):
    return [before] * day + [after] * (len(WEEKS) - day)


def asked(*arguments, **options):
    """The audit's open questions, by their keys."""
    with pytest.raises(sr.OpenQuestions) as error:
        sr.audit(*arguments, **options)
    return {question.key: question for question in error.value.questions}


def answered(history, prices, answers, **options):
    return sr.audit(sr.read_account(history, layout={"answers": answers}), prices, **options)


def sums(result):
    return round(result.money.value, 2), round(result.money.net_deposits, 2)
