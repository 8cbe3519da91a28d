import numpy as np
import pytest

from sansregret.arrays import run_down


@pytest.mark.parametrize("width", [3, 300])
@pytest.mark.parametrize("operation", [np.add, np.multiply, np.maximum])
def test_running_down_a_table_is_numpys_accumulation(operation, width):
    table = np.random.default_rng(width).uniform(0.5, 2, (20, width))
    expected = operation.accumulate(table, axis=0)
    assert run_down(operation, table) is table
    assert np.array_equal(table, expected)
