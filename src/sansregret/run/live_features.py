"""One close's value of a feature, as the numbers that a `Live` keeps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.errors import InputError


def encode_feature(
    name: str,
    value: Any,
    assets: tuple[str, ...],
    tables: Mapping[str, Floats],
    all_labels: dict[str, list[str]],
) -> Floats:
    """Text becomes codes, and a new word is added to the feature's labels."""
    if hasattr(value, "items"):
        named = {str(asset): entry for asset, entry in value.items()}
        value = [named.get(asset) for asset in assets]
    cells, table = np.asarray(value, object), tables.get(name)
    if cells.shape not in ((), (len(assets),)):
        raise InputError(f"The feature '{name}' needs one value, or one for each asset.")
    if table is not None and table.shape[1:] != cells.shape:
        raise InputError(f"The feature '{name}' was given in another shape before.")
    given = ~np.asarray(pd.isna(cells))
    is_text = [isinstance(cell, str) for cell in cells[given]]
    if name in all_labels:
        is_text.append(True)
    elif any(is_text) and table is not None and not np.isnan(table).all():
        is_text.append(False)
    if any(is_text) and not all(is_text):
        raise InputError(f"The feature '{name}' has both numbers and text. Keep to one.")
    codes = np.full(cells.shape, np.nan)
    if any(is_text):
        labels = all_labels.setdefault(name, [])
        labels += [cell for cell in dict.fromkeys(cells[given]) if cell not in labels]
        codes[given] = [labels.index(cell) for cell in cells[given]]
    else:
        try:
            codes[given] = cells[given]
        except (TypeError, ValueError):
            raise InputError(f"The feature '{name}' must be numbers or text.") from None
    return codes
