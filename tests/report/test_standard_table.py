from pathlib import Path

import pandas as pd
import pytest

import sansregret as sr
from sansregret.strategies import catalogue

TABLE = Path(__file__).parents[2] / "docs" / "standard-table.csv"
PANELS = {"No fees": {}, "At 0.25%": {"fee": 0.0025}, "A period late": {"lag": 1}}


@pytest.mark.parametrize("panel", PANELS)
def test_the_table_has_every_strategy_and_a_sample_of_it_still_holds(panel):
    on_djia = pd.read_csv(TABLE, index_col=["terms", "strategy"], dtype=str).loc[panel, "djia"]
    assert list(on_djia.index) == list(catalogue()), "run scripts/build_standard_table.py"
    for name in "crp", "olmar", "ppt", "tco":
        wealth = sr.backtest(name, sr.load_dataset("djia"), **PANELS[panel]).final_wealth
        assert f"{wealth:.4g}" == on_djia[name]
