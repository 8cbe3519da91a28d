import os

import numpy as np
import pandas as pd
import pytest

DAYS = pd.bdate_range("2024-01-15", periods=60, name="date")
RISE = np.linspace(0, 1, len(DAYS))
PRICES = pd.DataFrame(
    {"ALFA": 50 + 20 * RISE, "BRVO": 100 - 10 * RISE, "SPY": 400 + 40 * RISE}, DAYS
).round(2)
# 10 ALFA end at 70, 5 BRVO at 90, and 1,000 stays in cash.
PLAIN = """date,action,symbol,quantity,price,amount
2024-01-15,deposit,,,,2000
2024-01-15,buy,ALFA,10,50,-500
2024-01-15,buy,BRVO,5,100,-500
"""
UNKNOWN = """Tag;Vorgang;Ticker;Stück;Kurs;Betrag
15.01.2024;Einzahlung;;;;2000,00
15.01.2024;Kauf;ALFA;10;50,00;-500,00
15.01.2024;Kauf;BRVO;5;100,00;-500,00
20.02.2024;Xyzzy;;;;300,00
"""


@pytest.fixture
def files(tmp_path):
    PRICES.to_csv(tmp_path / "prices.csv")
    for name, text in {"plain.csv": PLAIN, "unknown.csv": UNKNOWN}.items():
        (tmp_path / name).write_text(text, "utf-8")
    return tmp_path


@pytest.fixture
def yahoo(monkeypatch, tmp_path_factory):
    from reference.yahoo import chart, serve

    charts = {name: chart(DAYS, "USD", PRICES[name]) for name in PRICES}
    return serve(monkeypatch, tmp_path_factory.mktemp("yfinance"), charts)


@pytest.fixture
def environment(tmp_path):
    """For a command of its own, whose temporary files can be watched."""
    (tmp_path / "temporary").mkdir()
    return os.environ | {"TMPDIR": str(tmp_path / "temporary")}
