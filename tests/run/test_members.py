"""`Market.with_members`, and the same live."""

import pickle

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy

import sansregret as sr

NAN = np.nan
DAYS = pd.bdate_range("2024-01-01", periods=40)
PRICES = pd.DataFrame(noisy(0, 40, 4).cumprod(axis=0), DAYS, list("ABCD"))
MARKET = sr.Market.from_prices(PRICES)
SNAPSHOTS = {
    "2023-12-29": "ABC",
    "2024-01-13": "ABD",
    "2024-02-01": "BCD",
}  # the 13th is a Saturday
WIDE = pd.DataFrame(
    [[asset in names for asset in "ABCD"] for names in SNAPSHOTS.values()],
    pd.to_datetime(list(SNAPSHOTS)),
    list("ABCD"),
)
LONG = pd.DataFrame(
    [(day, name) for day, names in SNAPSHOTS.items() for name in names], columns=["date", "ticker"]
)
LISTS = pd.DataFrame({"date": list(SNAPSHOTS), "tickers": map(",".join, SNAPSHOTS.values())})
MEMBERS = WIDE.reindex(DAYS, method="ffill")


def test_equal_weights_on_the_members_equal_plain_numpy():
    weights = MEMBERS.div(MEMBERS.sum(axis=1), axis=0).to_numpy()
    run = sr.backtest("crp", MARKET.with_members(WIDE))
    np.testing.assert_allclose(run.weights, weights, atol=1e-15)
    assert run.final_wealth == pytest.approx((weights[:-1] * MARKET.relatives).sum(axis=1).prod())


def test_buy_and_hold_gives_a_joiner_an_equal_share():
    weights = sr.backtest("bah", MARKET.with_members(WIDE)).weights
    assert (weights.loc["2024-01-15", "D"], weights.loc["2024-02-01", "C"]) == pytest.approx(
        (1 / 3, 1 / 3)
    )


FORMS = {
    "ones": WIDE.astype(int).rename_axis("Date").reset_index(),
    "blanks": WIDE.astype(float).replace(0.0, NAN).iloc[::-1].rename(columns=str.lower),
    "words": WIDE.map(lambda flag: "TRUE" if flag else "FALSE"),
    "index weights": WIDE / 3,
    "daily": MEMBERS,
    "long": LONG,
    "long with more": LONG.rename(columns={"ticker": "Symbol"}).assign(weight=0.3, sector="Oil"),
    "long with flags": WIDE.rename_axis(index="date", columns="ticker").stack().rename("member"),
    "lists": LISTS,
    "lists of Python": LISTS.assign(tickers=[list(names) for names in SNAPSHOTS.values()]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_table_means_the_same(form, tmp_path):
    table = FORMS[form]
    table.to_csv(tmp_path / "members.csv", index=not isinstance(table.index, pd.RangeIndex))
    for given in table, tmp_path / "members.csv":
        assert np.array_equal(MARKET.with_members(given).tradable, MEMBERS)


def test_snapshots_as_lists_and_tickers_that_are_numbers(tmp_path):
    lists = {day: list(names) for day, names in SNAPSHOTS.items()}
    for given in lists, pd.Series(lists), pd.DataFrame({"day": [*lists], "in": [*lists.values()]}):
        assert np.array_equal(MARKET.with_members(given).tradable, MEMBERS)
    codes = dict(zip("ABCD", ["0700", "7203", "9984", "0005"], strict=True))
    LONG.replace(codes).to_csv(tmp_path / "members.csv", index=False)
    market = sr.Market.from_prices(PRICES.rename(columns=codes))
    assert np.array_equal(market.with_members(tmp_path / "members.csv").tradable, MEMBERS)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (WIDE.rename(columns="x{}".format), "none is an asset"),
        (LONG.assign(ticker="Z"), "names no asset"),
        (WIDE.set_axis(WIDE.index + pd.Timedelta(days=900)), "names no asset"),
        (WIDE.astype(int) - 1, "'-1' for A on 2024-02-01"),
        (pd.concat([WIDE, WIDE]), "two rows for 2023-12-29"),
        (LONG.assign(end_date="2020-01-01"), "leaves on 2020-01-01, before it joins"),
        (LONG.assign(end_date="soon"), "soon"),
        (LONG.assign(announced="2020-01-01"), "dates under date, announced"),
        (LONG.assign(event_type="new"), "list changes"),
        (LONG.assign(type=["Added", "Added", "Removed"] * 3), "list changes"),
        (LONG.assign(end="02/03/2025"), "Write it like 2024-01-31"),
        (
            pd.DataFrame({"ticker": list("ABC") * 4}, pd.date_range("2024-01-01", periods=12)),
            "when they joined",
        ),
        (LONG.rename(columns={"ticker": "add"}).assign(remove="D"), "list changes"),
        (pd.DataFrame({"ticker": list("ABC")}, WIDE.index), "when they joined"),
        (WIDE.reset_index(drop=True), "no dates"),
        (["A", "B"], "a frame or a file"),
    ],
)
def test_what_is_no_table_of_members_is_refused(table, message):
    with pytest.raises(sr.InputError, match=message):
        MARKET.with_members(table)


def test_the_notes_tell_of_a_late_start_and_of_members_without_prices():
    market = MARKET.with_members({"2024-01-10": ["A", "GONE"]})
    assert "before 2024-01-10" in market.notes[-2]
    assert "1 of the members (GONE)" in market.notes[-1]
    assert sr.backtest("crp", market).final_wealth == pytest.approx(
        PRICES["A"].iloc[-1] / PRICES.loc["2024-01-10", "A"]
    )


def test_a_halted_leaver_is_sold_at_its_next_real_price():
    prices = pd.DataFrame({"A": [10, 10, NAN, NAN, 4, 1], "B": 1.0}, DAYS[:6])
    market = sr.Market.from_prices(prices).with_members({"2024-01-01": "A,B", "2024-01-03": "B"})
    run = sr.backtest("crp", market)
    assert run.wealth.tolist() == pytest.approx([1, 1, 1, 1, 0.7, 0.7])


class Watcher(sr.Strategy):
    def update(self, period):
        self.latest = period
        self.weights = np.full(len(period.assets), 1 / len(period.assets))


def test_a_users_rule_sees_members_only_and_a_leaver_for_the_last_time():
    market = MARKET.with_members(WIDE)
    for day, names in ("01-12", "ABC"), ("01-15", "ABCD"), ("01-16", "ABD"), ("02-05", "BCD"):
        run = sr.backtest(Watcher(), market.between(end=f"2024-{day}"))
        assert run.rule.latest.assets == tuple(names)


def test_a_day_without_members_does_not_upset_a_rule_that_holds():
    rule = type("Hold", (sr.Strategy,), {"update": lambda s, p: setattr(s, "weights", p.held)})
    table = {"2024-01-01": "A", "2024-01-02": "A", "2024-01-03": "", "2024-01-04": "B"}
    assert sr.backtest(rule(), MARKET.with_members(table)).next_weights["B"] == 1


@pytest.mark.parametrize("rule", ["bah", "olmar", Watcher()], ids=str)
@pytest.mark.parametrize("terms", [{}, {"lag": 2, "rebalance": "month"}])
def test_live_equals_the_backtest_and_no_terms_keep_a_leaver(rule, terms):
    prices = PRICES.copy()
    prices.iloc[8:12, 2] = prices.iloc[22:25, 3] = NAN
    market = sr.Market.from_prices(prices).with_members(WIDE)
    run, live = sr.backtest(rule, market, 0.002, **terms), sr.Live(rule, PRICES, 0.002, **terms)
    for day, row in prices.iterrows():
        changed = day == DAYS[0] or day.day in (15, 1)
        for _retry in range(2):
            live.observe(day, row, members=MEMBERS.loc[day] if changed else None)
        live = pickle.loads(pickle.dumps(live)) if day.day == 16 else live
    assert live.run.weights.equals(run.weights)
    assert np.array_equal(live.run.market.relatives, market.relatives)
    assert not run.weights[~MEMBERS & prices.notna()].any(axis=None)


def test_orders_sell_a_leaver_and_cash_is_always_a_member():
    market = MARKET.with_cash().with_members(WIDE)
    plan = sr.orders(sr.backtest("crp", market, limits=sr.Limits(0.2)), {"A": 100})
    assert plan.table.loc["A", "shares"] == pytest.approx(-100)
    assert market.tradable[:, -1].all()
    assert MARKET.with_members(WIDE).with_cash().priced.all()


@pytest.mark.parametrize(
    "heading", ["ticker,start,end", "symbol,opt-in,opt-out", "con_code,in_date,out_date"]
)
@pytest.mark.parametrize(
    ("still", "dash"),
    [("", "-"), ("", ""), ("present", "-"), ("9999-12-31", ""), ("2024-01-24", "-")],
)
def test_members_as_stays(tmp_path, heading, still, dash):
    rows = (
        f"A,2020-01-15,2024-01-17\nB,2020-01-15,2024-01-19\nB,2024-01-22,{still}\n"
        f"C,2024-01-18,{still}\nA,2024-01-23,{still}\n"
    )
    path = tmp_path / "stays.csv"
    path.write_text(f"{heading}\n{rows.replace('-', dash)}")
    prices = pd.DataFrame(1.0, pd.bdate_range("2024-01-16", "2024-01-25"), list("ABC"))
    for table in path, pd.read_csv(path), pd.read_csv(path, index_col=0):
        tradable = sr.Market.from_prices(prices).with_members(table).tradable
        days = ["".join(map(str, column)) for column in tradable.T.astype(int)]
        assert days == ["10000111", "11111111", "00111111"]
