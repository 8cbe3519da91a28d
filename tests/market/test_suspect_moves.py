"""Splits, zeros, halts and stale prices. Each piece of advice is followed, in both interfaces."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import sansregret as sr
from sansregret import InputError, Market, read_market
from sansregret.cli import commands
from sansregret.cli.flags import with_flags
from sansregret.market.jumps import check_jumps
from sansregret.market.splits import find_splits

DAYS = pd.bdate_range("2024-01-01", periods=200, name="date")
WALK = np.exp(np.random.default_rng(3).normal(0, 0.01, (200, 2)).cumsum(axis=0))
TRUE = pd.DataFrame(100 * WALK, DAYS, ["A", "B"])
GROWTH = TRUE.iloc[-1] / TRUE.iloc[0]


def changed(**parts):
    prices = TRUE.copy()
    for rows, factor in parts.values():
        prices.iloc[rows, 0] *= factor
    return prices


SPLIT = changed(after=(slice(50, None), 1 / 4))
AFTER_A_HALT = changed(gap=(slice(20, 50), np.nan), after=(slice(50, None), 1 / 4))
ZERO = changed(once=(50, 0))
HALT = changed(gap=(slice(20, 130), np.nan), after=(slice(130, None), 0.1))
A_SOLD = TRUE["A"].iloc[19] / TRUE["A"].iloc[0] * TRUE["A"].iloc[-1] / TRUE["A"].iloc[130]


def advice(message):
    found = re.findall(r'`(\w+)="?([^`"]+)"?`', message)
    return [{name: int(value) if value.isdecimal() else value} for name, value in found]


@pytest.mark.parametrize(
    ("prices", "growths"),
    [
        (SPLIT, GROWTH["A"] / np.array([1, 4, 4])),
        (changed(after=(slice(50, None), 10)), GROWTH["A"] * np.array([1, 10, 10])),
        (changed(after=(slice(50, None), 2 / 3)), GROWTH["A"] / np.array([1, 1.5, 1.5])),
        (AFTER_A_HALT, GROWTH["A"] / np.array([1, 4, 4])),
        (ZERO, [GROWTH["A"], 0]),
        (HALT, [GROWTH["A"] / 10, A_SOLD]),
    ],
)
def test_each_answer_gives_what_it_says(tmp_path, prices, growths):
    path = tmp_path / "a.csv"
    prices.to_csv(path)
    with pytest.raises(InputError) as question:
        sr.backtest("bah", read_market(path))
    refused = CliRunner().invoke(commands, ["compare", str(path), "-s", "bah"])
    assert refused.exit_code != 0
    for answer, growth in zip(advice(str(question.value)), growths, strict=True):
        for market in read_market(path, **answer), Market.from_prices(prices, **answer):
            assert market.relatives[:, 0].prod() == pytest.approx(growth)
        ((name, value),) = answer.items()
        flags = with_flags(f"`{name}={value}`").split()
        shown = CliRunner().invoke(commands, ["compare", str(path), "-s", "bah", "--json", *flags])
        assert shown.exit_code == 0
        wealth = json.loads(shown.stdout)[0]["final_wealth"]
        assert wealth == pytest.approx(sr.backtest("bah", market).final_wealth)


def test_only_the_part_that_is_used_is_asked_about():
    market = Market.from_prices(SPLIT)
    for part in market.select("B"), market.between(60), market.between(0, 49):
        check_jumps(part.jumps)
    with pytest.raises(InputError, match="A moves by -75% at 2024-03-11"):
        check_jumps(market.resample("month").jumps)


@pytest.mark.parametrize("stated", ["splits", "both"])
def test_adjusted_prices_are_believed(stated):
    assert not Market.from_prices(SPLIT, adjusted_for=stated).jumps
    assert not Market.from_prices(SPLIT["A"].rename("Adj Close")).jumps


def test_one_adjusted_file_does_not_vouch_for_another(tmp_path):
    SPLIT["A"].rename("Close").to_csv(tmp_path / "A.csv")
    SPLIT["B"].rename("Adj Close").to_csv(tmp_path / "B.csv")
    assert [jump.asks for jump in read_market(tmp_path).jumps] == [True]


def test_a_split_that_is_confirmed_is_listed():
    market = Market.from_prices(SPLIT, jumps="splits")
    assert market.splits[:, 0].tolist() == [4 if row == 50 else 1 for row in range(200)]
    assert np.array_equal(market.quoted, SPLIT)
    assert market.notes == ("Taken as splits: A 4 for 1 at 2024-03-11.",)


@pytest.mark.parametrize(
    "prices",
    [
        SPLIT.iloc[40:55],
        changed(after=(slice(50, None), 0.42)),
        pd.DataFrame({"A": [1.0, 2.0] * 100, "B": 1.0}, DAYS),
        pd.DataFrame(np.outer(np.repeat([1, 0.5], 100), range(1, 7)) * WALK[:, :1], DAYS),
        SPLIT.to_numpy(),
    ],
    ids=["short", "no whole ratio", "its usual move", "the whole market", "no dates"],
)
def test_a_doubtful_split_is_only_noted(prices):
    market = Market.from_prices(prices)
    assert "unadjusted split" in market.notes[0]
    check_jumps(market.jumps)


def test_splits_are_found_among_real_moves_which_seldom_look_like_one():
    relatives = sr.load_dataset("nyse-o").relatives
    assert not any(found.sure for found in find_splits(relatives))
    random, hits = np.random.default_rng(0), 0
    for start in random.integers(5000, size=200):
        window, ratio = relatives[start : start + 60].copy(), random.choice([2, 3, 4, 10, 0.1])
        window[-1, start % 36] /= ratio
        hits += (59, start % 36, ratio, True) in find_splits(window, last_only=True)
    assert hits >= 192


def test_a_lasting_zero_and_a_small_comeback_need_no_answer():
    lost = Market.from_prices(changed(after=(slice(50, None), 0)))
    assert sr.backtest("bah", lost).final_wealth == pytest.approx(GROWTH["B"] / 2)
    flat = pd.DataFrame({"A": [10] + [np.nan] * 198 + [11], "B": 1.0}, DAYS)
    assert sr.backtest("bah", Market.from_prices(flat)).final_wealth == pytest.approx(1)


def test_a_zero_that_lasts_is_a_loss_even_where_others_are_missing():
    prices = pd.DataFrame({"A": [10, 0, 10, 10], "B": [5, 5, 0, 0]}, DAYS[:4])
    assert Market.from_prices(prices, zeros="missing").relatives.prod(axis=0).tolist() == [1, 0]


def with_volumes(closes, volumes):
    days = DAYS[: len(closes)]
    a = pd.DataFrame({"ticker": "A", "close": closes, "volume": volumes}, days)
    b = pd.DataFrame({"ticker": "B", "close": [10, 11] + [12] * (len(days) - 2), "volume": 9}, days)
    return Market.from_prices(pd.concat([a, b]))


def test_a_price_that_repeats_with_no_volume_is_a_halt():
    market = with_volumes([10, 10, 10, 12], [900, 0, 0, 900])
    assert market.tradable[:, 0].tolist() == [True, False, False, True]
    assert sr.backtest("pamr", market).final_wealth == pytest.approx(1.2)
    assert with_volumes([10, 10, 10, 12], 0).complete
    assert with_volumes([10, 11, 12, 13], [900, 0, 0, 900]).complete


def test_a_suspended_asset_is_never_sold_at_its_stale_price():
    market = with_volumes([10] * 199 + [9], [900] + [0] * 198 + [900])
    assert market.listed.all()
    assert sr.backtest("bah", market).final_wealth == pytest.approx((0.9 + 1.2) / 2)


def test_a_split_after_a_suspension_of_any_length_is_asked_about():
    market = with_volumes([10, 10.1] * 15 + [10.1] * 169 + [5], [900] * 30 + [0] * 169 + [900])
    with pytest.raises(InputError, match="looks like a split"):
        check_jumps(market.jumps)


def test_a_halt_goes_on_from_one_file_to_the_next(tmp_path):
    heading = "date,ticker,close,volume\n"
    (tmp_path / "2023.csv").write_text(f"{heading}2023-12-29,A,10,900\n")
    (tmp_path / "2024.csv").write_text(f"{heading}2024-01-02,A,10,0\n2024-01-03,A,12,900\n")
    assert read_market(tmp_path).tradable[:, 0].tolist() == [True, False, True]


def test_an_answer_reaches_the_benchmark_s_file(tmp_path):
    TRUE.to_csv(tmp_path / "a.csv")
    SPLIT["A"].to_csv(tmp_path / "index.csv")
    command = ["compare", f"{tmp_path}/a.csv", "-s", "bah", "--benchmark", f"{tmp_path}/index.csv"]
    assert "looks like a split" in str(CliRunner().invoke(commands, command).exception)
    assert not CliRunner().invoke(commands, [*command, "--jumps", "splits"]).exit_code
