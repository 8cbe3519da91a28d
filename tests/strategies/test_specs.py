import pytest

import sansregret as sr
from sansregret.strategies import catalogue, expand, parse


def test_every_strategy_is_public_and_spells_itself():
    for name, kind in catalogue().items():
        assert getattr(sr, kind.__name__) is kind
        assert str(kind()) == name
    for rule in sr.PAMR(0.7, 2, 10), sr.CRP([0.25, 0.75]), sr.EG(horizon=9, low=0.5, high=2):
        assert vars(rule).items() <= vars(parse(str(rule))).items()


def test_case_spaces_and_grids():
    assert parse(" B1EXP : Eta = AUTO ").eta == "auto"
    assert parse("PAMR:c=3,VARIANT=1").C == 3
    labels = [str(rule) for rule in expand("olmar:window=3/4,epsilon=2/5")]
    assert labels == [f"olmar:window={w},epsilon={e}" for w in (3, 4) for e in (2, 5)]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gbhh", "Did you mean gbh"),
        ("eg:etta=1", "Did you mean eta"),
        ("gbh:eta=1", "There are none"),
        ("eg:0.1", "key=value"),
        ("eg:eta=0", "above 0"),
        ("eg:eta=nan", "above 0"),
        ("eg:eta=fast", "'auto'"),
        ("eg:eta=1,eta=2", "twice"),
        ("eg:horizon=10", "horizon, low and high"),
        ("eg:eta=1,horizon=10,low=1,high=2", "either eta"),
        ("eg:horizon=10,low=2,high=1", "cannot exceed"),
        ("olmar:window=2.5", "whole number"),
        ("cwmr:form=other", "'var' or 'stdev'"),
        ("crp:weights=0.5 0.6", "sum to 1"),
        ("eg:eta=1/2", "grid"),
        ("nowhere.py::Rule", "no Python file"),
        (sr.EG, "sr.GBH()"),
    ],
)
def test_mistakes_are_explained(spec, message):
    with pytest.raises(ValueError, match=message):
        parse(spec)


def test_a_users_class_keeps_its_case_and_follows_edits(tmp_path):
    file = tmp_path / "rules.py"
    text = "import sansregret as sr\nclass Mine(sr.Strategy):\n"
    text += "    def __init__(self, Tag, n={}): self.seen = Tag, n"
    for default in 1, 2:
        file.write_text(text.format(default))
        assert parse(f"{file}::Mine:Tag=AbC").seen == ("AbC", default)
    with pytest.raises(ValueError, match="needs a value for Tag"):
        parse(f"{file}::Mine")
    with pytest.raises(ValueError, match="Did you mean Mine"):
        parse(f"{file}::Mien")
