"""Markets: from arrays and frames, from price files, and the standard data sets."""

from sansregret.market.currencies import Rates, read_rates
from sansregret.market.datasets import DATASETS, Dataset, load_dataset
from sansregret.market.market import Market
from sansregret.market.readers.price_files import read_market

__all__ = [
    "DATASETS",
    "Dataset",
    "Market",
    "Rates",
    "load_dataset",
    "read_market",
    "read_rates",
]
