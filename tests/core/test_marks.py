from typing import Annotated, NamedTuple

import numpy as np
import pytest

import sansregret as sr
from sansregret import marks
from sansregret.compiled import Call
from sansregret.marks import FromMean, FromZero, Kept, Known, Part, Size, Weights


class Inner(NamedTuple):
    weights: Weights


class State(NamedTuple):
    size: Size
    weights: Weights
    scores: FromZero
    history: FromMean
    pairs: Annotated[np.ndarray, Known((0, 1), "mean", diagonal=0.0)]
    stale: Annotated[np.ndarray, Known(reset=1.0)]
    total: Kept
    spare: np.ndarray
    count: int
    inner: Annotated[Inner, Part("count")]


def state(room):
    vectors = np.zeros((3, room))
    tables = np.zeros((2, room)), np.zeros((room, room))
    scalars = np.zeros((2, 1))
    inner = Inner(np.array([0.3, 0.7, 0.0]))
    return State(np.array([room]), *vectors[:2], *tables, *scalars, vectors[2], 2, inner)


KNOWN = {
    "weights": np.array([0.5, 0.3, 0.2]),
    "scores": np.array([1.0, 2, 3]),
    "history": np.array([[1.0, 2, 6], [4, 4, 1]]),
    "pairs": np.array([[0.0, 1, 3], [5, 0, 7], [9, 11, 0]]),
    "stale": np.zeros(1),
    "total": np.array([4.0]),
    "inner/weights": np.array([0.1, 0.9]),
}


@pytest.fixture
def restored():
    result = state(8)
    marks.restore(result, 3, KNOWN)
    return result


def test_what_is_restored_is_exported_without_padding(restored):
    np.testing.assert_equal(marks.export(restored, 3), KNOWN)
    assert restored.size[0] == 3


def test_a_newcomer_starts_as_its_marks_say(restored):
    smaller, restored = restored, state(4)
    marks.grow(smaller, 3, restored, 1)
    known = marks.export(restored, 4)
    np.testing.assert_allclose(known["weights"], [0.375, 0.225, 0.15, 0.25])
    assert known["scores"].tolist() == [1, 2, 3, 0]
    assert known["history"][:, 3].tolist() == [3, 3]
    assert known["pairs"].tolist() == [[0, 1, 3, 2], [5, 0, 7, 6], [9, 11, 0, 10], [7, 6, 5, 0]]
    assert (known["stale"][0], known["total"][0], restored.size[0]) == (1, 4, 4)
    assert known["inner/weights"].tolist() == [0.1, 0.9]


def test_the_last_choice_takes_the_slot_of_one_that_leaves(restored):
    Call(marks.Resizer.create(restored, 3).remove, 0)()
    known = marks.export(restored, 2)
    np.testing.assert_allclose(known["weights"], [0.4, 0.6])
    assert known["pairs"].tolist() == [[0, 11], [7, 0]]
    assert not restored.pairs[2:].any()
    assert not restored.pairs[:, 2:].any()


def test_an_array_that_does_not_fit_is_refused():
    with pytest.raises(sr.InputError, match="'scores'"):
        marks.restore(state(8), 3, KNOWN | {"scores": np.zeros(9)})
