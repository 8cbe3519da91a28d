import subprocess
import sys
from io import StringIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sansregret as sr
from sansregret.report import plot
from sansregret.report.drawing import curves

AWKWARD = ["$x$", "_hidden", "<b>&amp;", "=1+1", r"\$a$ $\frac{$"]


def random_market(periods=40, n_assets=3, **options):
    relatives = np.random.default_rng(0).lognormal(0, 0.02, (periods, n_assets))
    return sr.Market.from_relatives(relatives, **options)


def lettering(figure):
    """Each piece of text as it is drawn. A formula would come apart into its symbols."""
    drawing = StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(drawing, format="svg")
    return [text.text for text in ElementTree.fromstring(drawing.getvalue()).findall(".//{*}text")]


def named_lines(figure):
    (ax,) = figure.axes
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    return dict(zip(names, ax.lines, strict=True))


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_a_figure_saves(tmp_path, suffix, start):
    path = tmp_path / f"wealth.{suffix}"
    plot.wealth(sr.backtest("eg", random_market())).savefig(path)
    assert path.read_bytes().startswith(start)


def test_a_figure_shows_in_a_notebook_without_pyplot_or_a_change_of_style():
    script = """
import sys, matplotlib, sansregret as sr
from sansregret.report import plot
before = dict(dict.items(matplotlib.rcParams))  # any other reading would pick a backend
run = sr.backtest("crp", sr.Market.from_relatives([[1, 2], [1, 0.5]]))
print(plot.wealth(run)._repr_png_()[1:4], "matplotlib.pyplot" in sys.modules)
print(before == dict(dict.items(matplotlib.rcParams)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["b'PNG'", "False", "True"], done.stderr


@pytest.mark.parametrize(
    "draw", [plot.wealth, plot.drawdown, plot.weights, plot.pair_regret, plot.regret]
)
def test_drawing_on_the_callers_axes_leaves_the_rest_alone(draw):
    figure = Figure((9, 4))
    ours, theirs = figure.subplots(1, 2)
    assert draw(sr.backtest("eg", random_market()), ax=ours) is figure
    assert (ours.has_data(), theirs.has_data(), figure.get_figheight()) == (True, False, 4)


def test_wealth_is_drawn_beside_the_benchmark_that_was_given():
    market = random_market()
    index = market.assets[1]
    lines = named_lines(plot.wealth(sr.compare(["eg", "gbh"], market, benchmark=index)))
    assert list(lines) == ["eg", "gbh", index]
    assert lines[index].get_ydata()[-1] == pytest.approx(np.log(market.relatives[:, 1]).sum())
    for benchmark in None, "eg":
        result = sr.compare(["eg", "gbh"], market, benchmark=benchmark)
        assert list(named_lines(plot.wealth(result))) == ["eg", "gbh"]


def test_wealth_beyond_a_float_is_drawn_and_labelled():
    run = sr.backtest("crp", sr.Market.from_relatives(np.tile([[1, 4], [1, 0.25]], (5000, 1))))
    figure = plot.wealth(run)
    assert run.final_wealth == np.inf
    assert named_lines(figure)["crp"].get_ydata()[-1] == run.log_wealth
    assert {"1", "1e800"} <= set(lettering(figure))


@pytest.mark.parametrize("growth", [1.001, 1.8, 30, 1e5, 1e-7])
def test_wealth_ticks_stand_where_they_say(growth):
    (ax,) = plot.wealth(sr.backtest("crp", sr.Market.from_relatives([[growth**0.25]] * 4))).axes
    low, high = ax.get_ylim()
    ticks = [tick for tick in ax.get_yticks() if low <= tick <= high]
    said = [float(ax.yaxis.get_major_formatter()(tick).replace(",", "")) for tick in ticks]
    assert len(ticks) >= 3
    assert said == pytest.approx(np.exp(ticks), rel=1e-9)


def test_ruin_is_a_cross_below_the_curve():
    run = sr.backtest("crp", sr.Market.from_relatives([[1.1, 1], [0.5, 0.9], [0, 0], [1, 1]]))
    line, cross = plot.wealth(run).axes[0].lines
    assert list(cross.get_xdata()) == [3]
    assert -np.inf < cross.get_ydata()[0] < line.get_ydata()[:3].min()


def test_thinning_keeps_a_crash_of_one_period_in_a_million():
    relatives = np.random.default_rng(0).lognormal(0, 1e-4, (1_000_000, 1))
    relatives[654_321:654_323, 0] = 0.1, 10
    run = sr.backtest("crp", sr.Market.from_relatives(relatives))
    wealth, fall = (
        named_lines(draw(run))["crp"].get_ydata() for draw in (plot.wealth, plot.drawdown)
    )
    assert max(len(wealth), len(fall)) <= 2 * curves.BUCKETS + 2
    assert (wealth.min(), wealth[-1]) == (run.log_wealths.min(), run.log_wealth)
    assert fall.max() == run.metrics.max_drawdown


def test_hindsight_is_labelled_even_in_a_crowd():
    grid = "eg:eta=" + "/".join(map(str, range(1, 16)))
    shown = lettering(plot.wealth(sr.compare([grid, "bcrp"], random_market())))
    assert {"eg:eta=1", "3 others", "bcrp (hindsight)"} <= set(shown)


@pytest.mark.parametrize("draw", [plot.weights, plot.pair_regret])
def test_names_stay_literal(draw):
    run = sr.backtest("eg", random_market(n_assets=5, assets=AWKWARD))
    assert set(AWKWARD) <= set(lettering(draw(run)))


def test_weights_of_thousands_of_assets_fill_the_axes():
    figure = plot.weights(sr.backtest("crp", random_market(5, 3000)))
    assert "The 10 largest of 3,000 hold 0.3% on average" in lettering(figure)
    assert figure.axes[0].get_ylim() == pytest.approx((0, 10 / 3000))


def test_assets_never_held_are_left_out():
    audit = sr.audit(pd.DataFrame({"A": [0.5], "C": [0.5]}), random_market(assets=list("ABC")))
    assert set("ABC") & set(lettering(plot.weights(audit))) == {"A", "C"}
    assert [row.get_text() for row in plot.pair_regret(audit).axes[0].get_yticklabels()] == [
        "A",
        "C",
    ]


@pytest.mark.parametrize("n_assets", [2, 7, 300])
def test_the_heat_map_shows_the_pairs_and_boxes_the_worst(n_assets):
    run = sr.backtest("eg", random_market(n_assets=n_assets))
    ax, _ = plot.pair_regret(run).axes
    rows, columns = ([t.get_text() for t in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis))
    column, row = ax.patches[0].get_xy()
    assert (rows[row], columns[column]) == run.regret.worst_swap[:2]
    np.testing.assert_array_equal(
        ax.collections[0].get_array().filled(0), run.regret.pairs.loc[rows, columns]
    )
    assert ("most regretted of 300" in ax.texts[-1].get_text()) == (n_assets == 300)


def test_regret_ends_at_the_runs_and_shows_a_bound_only_on_scale():
    pair = sr.load_dataset("nyse-o").select(["iroqu", "kinar"])
    tight = sr.backtest("gbh", pair)
    figure = plot.regret(tight)
    ends = sorted(line.get_ydata()[-1] for line in figure.axes[0].lines)
    found = tight.regret
    assert ends == pytest.approx(sorted([found.internal, found.external, found.internal_bound]))
    assert "internal bound" in lettering(figure)

    loose = plot.regret(sr.backtest("b1exp", pair))
    assert list(named_lines(loose)) == ["internal", "external"]
    assert any("off scale" in text for text in lettering(loose))


def test_sensitivity_to_a_key_of_the_spec():
    result = sr.compare(["eg:eta=1/0.01/auto", "eg", "bcrp"], random_market())
    lines = named_lines(plot.sensitivity(result, "eta"))
    assert list(lines) == ["eg", "eg:eta=auto", "eg (default eta)", "bcrp (hindsight)"]
    assert lines["eg"].get_xydata().tolist() == [
        [0.01, result[1].log_wealth],
        [1, result[0].log_wealth],
    ]
    assert list(lines["eg:eta=auto"].get_ydata()) == [result[2].log_wealth] * 2


def test_sensitivity_averages_over_subsets_but_never_over_fees():
    table = sr.sweep("eg", random_market(n_assets=6), sizes=[2, 4], samples=3, fees=[0, 0.01])
    for value, column in ("final_wealth", "log_wealth"), ("internal_regret", "internal_regret"):
        lines = named_lines(plot.sensitivity(table, "size", value))
        means = table.groupby(["fee", "size"])[column].mean()
        assert lines["eg, no fee"].get_ydata() == pytest.approx(means[0.0].to_numpy())
        assert lines["eg, fee 1%"].get_ydata() == pytest.approx(means[0.01].to_numpy())


def test_sensitivity_to_words():
    table = sr.sweep("eg", sr.load_dataset("nyse-o"), every=[1, "month"])
    (ax,) = plot.sensitivity(table, "every").axes
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["1", "month"]
    assert list(ax.lines[0].get_ydata()) == list(table["log_wealth"])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: plot.wealth([]), "list of runs"),
        (lambda result: plot.wealth(result[0].weights), "list of runs"),
        (plot.weights, "Pick one"),
        (lambda result: plot.sensitivity(result, "etta"), "These parameters are set: eta"),
        (lambda result: plot.sensitivity(result, "eta", "luck"), "Unknown figure 'luck'"),
        (lambda result: plot.sensitivity(result, "eta", "swap_to"), "not a number"),
        (
            lambda result: plot.wealth(
                [*result, sr.backtest("eg", sr.load_dataset("nyse-o"))], Figure().subplots()
            ),
            "apart",
        ),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(sr.InputError, match=message):
        mistake(sr.compare("eg:eta=0.1/1", random_market()))
