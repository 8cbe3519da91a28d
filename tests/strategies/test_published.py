"""Figures from Cover (1991), the OLPS toolbox and independent computation."""

from functools import cache

import numpy as np
import pytest

import sansregret as sr

dataset = cache(sr.load_dataset)
NAMES = ["nyse-o", "nyse-n", "tse", "sp500", "msci", "djia"]

TO_FOUR_DECIMALS = {
    "bah": [14.4973, 18.0565, 1.6129, 1.3416, 0.9064, 0.7644],
    "best": [54.1404, 83.5067, 6.2792, 3.7792, 1.5040, 1.1884],
    "crp": [27.0752, 31.5517, 1.5952, 1.6487, 0.9268, 0.8127],
    "bcrp": [250.5971, 120.3209, 6.7800, 4.0686, 1.5057, 1.2399],
}
THE_FIELD = {
    "eg": [27.09489, 31.000095, 1.5934856, 1.633325, 0.92601585, 0.81003018],
    "ons": [109.18921, None, None, 3.3417069, 0.85604334, 1.5329902],
    "m0": [113.49845, 40.941783, 1.2604846, 1.7371093, 0.91888113, 0.76946237],
    "pamr": [5.1384278e15, 1252597.6, 264.86057, 5.0948752, 15.231962, 0.68004979],
    "pamr:variant=1": [5.1384278e15, 1255672.2, 264.86057, 5.0948752, 15.511526, 0.68004979],
    "pamr:variant=2": [4.8750473e15, 1356506.8, 249.95436, 5.0035016, 16.865991, 0.70539467],
    "olmar": [7.2149182e16, 4.1367831e08, 58.512679, 15.943455, 14.935336, 2.5372318],
    "olmar:alpha=0.5": [1.0219548e18, 4.6881179e08, 732.43993, 9.5945111, 22.513753, 1.1611331],
    "rmr": [1.6394313e17, 3.2476825e08, 181.34369, 8.2800089, 16.760808, 2.668155],
    "cwmr:form=var": [6.5136475e15, 1440591.4, 328.60532, 5.9444365, 17.265064, 0.68812478],
    "cwmr:form=stdev": [6.4856928e15, 1411276.8, 332.62, 5.953288, 17.281295, 0.68712415],
    "anticor:window=5": [None, None, None, None, 4.7241312, 2.1075285],
    "anticor:window=30": [None, None, None, None, 1.2952679, 1.7387314],
    "anticor-mix": [None, None, None, 5.6039481, 2.7746940, 1.6259791],
    "tco": [None, None, None, None, None, 1.5483393],  # from universal-portfolios 0.4.17
    "corn": [None, None, None, None, 10.810884, 0.7904618],
}


def cases(table):
    return [
        (spec, name, wealth)
        for spec, row in table.items()
        for name, wealth in zip(NAMES, row, strict=True)
        if wealth
    ]


@pytest.mark.parametrize(("spec", "name", "wealth"), cases(TO_FOUR_DECIMALS))
def test_benchmarks(spec, name, wealth):
    assert round(sr.backtest(spec, dataset(name)).final_wealth, 4) == wealth


@pytest.mark.parametrize(("spec", "name", "wealth"), cases(THE_FIELD))
def test_the_field(spec, name, wealth):
    tolerance = 1e-5 if spec.startswith(("cwmr", "corn")) else 1e-6
    assert sr.backtest(spec, dataset(name)).final_wealth == pytest.approx(wealth, rel=tolerance)


@pytest.mark.parametrize(
    ("pair", "weight", "figures"),
    [
        (["iroqu", "kinar"], 0.55, [8.9151, 73.6190, 38.6727, 40.3065, 73.7012, 64.4291]),
        (["comme", "kinar"], 0.65, [52.0203, 144.0035, 78.4742, 81.0672, 144.0085, 110.9574]),
        (["comme", "meico"], 0.60, [52.0203, 102.9589, 72.6289, 74.4478, 102.9607, 94.2844]),
    ],
)
def test_covers_tables(pair, weight, figures):
    rules = ["best", sr.CRP([weight, 1 - weight]), "up:grid=20", "up", "bcrp", "eg"]
    runs = sr.compare(rules, dataset("nyse-o").select(pair))
    assert [round(run.final_wealth, 4) for run in runs] == figures


@pytest.mark.parametrize(
    ("spec", "figures"),
    [
        ("eg:eta=0.05", [27.094890, 0.168683, 25.411705]),
        ("b1exp:eta=0.05", [27.076745, 0.174902, 25.338155]),
        ("b1exp:eta=1", [27.053888, 0.168059, 25.381075]),
        ("b1exp:eta=10", [19.543070, 0.257129, 18.968631]),
        ("gbh", [27.056117, 0.168043, 25.383068]),
        ("gbh2", [20.162765, 0.199446, 19.488195]),
    ],
)
def test_the_slides_strategies(spec, figures):
    free, charged = (sr.backtest(spec, dataset("nyse-o"), fee) for fee in (0, 0.001))
    found = free.final_wealth, free.regret.internal, charged.final_wealth
    assert [round(figure, 6) for figure in found] == figures


@pytest.mark.parametrize(
    ("n", "figures"), [(9000, [1663.89, 144.289]), (90000, [19541.99, 455.855])]
)
def test_the_counter_example_market(n, figures):
    regimes = np.repeat([[2, 1, 0.5], [1, 2, 0.5], [1, 2, 4]], [4 * n // 9, 2 * n // 9, n // 3], 0)
    tuned = f"horizon={n},low=0.5,high=4"
    eg, b1exp, gbh = sr.compare(
        [f"eg:{tuned}", f"b1exp:{tuned}", "gbh"], sr.Market.from_relatives(regimes)
    )
    assert [round(eg.regret.internal, 2), round(b1exp.regret.internal, 3)] == figures
    assert round(gbh.regret.internal, 5) == 1.21022
    assert b1exp.regret.internal_bound == pytest.approx(8 * np.sqrt(n * np.log(3)))


def test_gbh_has_no_external_guarantee():
    regret = sr.backtest("gbh", dataset("nyse-o").select(["iroqu", "kinar"])).regret
    assert (round(regret.internal, 3), round(regret.external, 3)) == (0.313, 2.425)
    assert regret.external_bound is None
