"""A MATLAB file with one matrix, as the OLPS toolbox keeps its data sets, as a grid."""

from pathlib import Path

import pandas as pd
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.dataframes import frame_grid
from sansregret.tables.grid import Grid
from sansregret.tables.sizes import check_shape


def read_matlab(path: Path) -> Grid:
    """The columns have no names, and are called a01, a02 and so on."""
    try:
        shapes = {
            name: shape
            for name, shape, kind in whosmat(path)
            if kind in ("double", "single") and len(shape) == 2 and shape[0] > 1
        }
        names = ["data"] if "data" in shapes else list(shapes)
        if len(names) != 1:
            raise InputError(f"it needs one matrix of numbers, and has {show_some(names) or 0}")
        check_shape(str(path), *shapes[names[0]])
        matrix = loadmat(path, variable_names=names)[names[0]]
    except (MatReadError, ValueError, IndexError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{path} cannot be read as a MATLAB file: {str(error).rstrip('.')}. "
            "Save the matrix alone, with MATLAB's option -v7."
        ) from None
    labels = [f"a{k + 1:02}" for k in range(matrix.shape[1])]
    return frame_grid(pd.DataFrame(matrix.real, columns=labels), str(path))
