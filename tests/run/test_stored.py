"""What each release pickled still resumes. Run as a script, this stores today's format."""

import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

import sansregret as sr
from sansregret.experts.rules import RULES
from sansregret.run.live import FORMAT
from sansregret.strategies import catalogue

FOLDER = Path(__file__).with_name("stored")
ROWS = 1 + 0.05 * np.sin(np.arange(120.0) ** 2).reshape(30, 4)
SEEN, FEE, ASSETS = 20, 0.001, list("abcd")
MIXES = {
    "mix": sr.Mix("gbh", ["eg", "olmar"]),
    "walk-forward": sr.WalkForward("eg:eta=0.1/5", window=10, every=5),
}
VARIANTS = ["eg:eta=auto", "b1exp:eta=auto", "olmar:alpha=0.5", "tco:variant=2", "up:samples=64"]


def feed(item, rows):
    for row in rows:
        if isinstance(item, sr.experts.Combiner):
            item.predict(row)
            item.update(1.0)
        else:
            item.update(row)
    return item


def unbroken(kind, spec):
    """The last weights of a batch run over all the rows."""
    if kind == "live":
        return sr.backtest(MIXES.get(spec, spec), sr.Market.from_relatives(ROWS), FEE).next_weights
    if kind == "player":
        return sr.experts.play(spec, ROWS).next_weights
    return sr.experts.combine(ROWS, np.ones(len(ROWS)), spec).next_weights


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_stored_objects_resume(number):
    stored = pickle.loads(lzma.decompress((FOLDER / f"{number}.pickle.xz").read_bytes()))
    assert {kind for kind, _ in stored} == {"live", "player", "combiner"}
    for key, item in stored.items():
        resumed = feed(item, ROWS[SEEN:]).weights
        np.testing.assert_allclose(resumed, unbroken(*key), rtol=0, atol=1e-9, err_msg=str(key))


def test_a_newer_format_is_refused():
    with pytest.raises(sr.InputError, match="newer sansregret"):
        sr.Live.__new__(sr.Live).__setstate__((FORMAT + 1, {}))


if __name__ == "__main__":
    online = [name for name, kind in catalogue().items() if not kind.hindsight and name != "up"]
    items = {
        ("live", spec): sr.Live(MIXES.get(spec, spec), ASSETS, FEE)
        for spec in [*online, *VARIANTS, *MIXES]
    }
    for name, rule in RULES.items():
        items["combiner", name] = sr.experts.Combiner(4, name)
        if not rule.needs_forecasts:
            items["player", name] = sr.experts.Player(name, 4, seed=0)
    fed = {key: feed(item, ROWS[:SEEN]) for key, item in items.items()}
    with (FOLDER / f"{FORMAT}.pickle.xz").open("xb") as file:
        file.write(lzma.compress(pickle.dumps(fed)))
