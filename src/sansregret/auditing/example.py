"""The invented account of `sansregret audit example`. scripts/build_example.py writes it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.market import Market
from sansregret.market.datasets import DATA_FOLDER

ACCOUNT = DATA_FOLDER / "example-account.csv"
DATASET = "nyse-o"
FIRST_PRICE = 20.0
INDEX = "the index"
INVENTED = "This saver is invented. The stocks' moves are real, and the index holds 36 of them."


def with_prices(market: Market) -> Market:
    """The data set has only each day's moves. An audit needs prices, and an index to compare with.

    The index buys equal amounts of every stock at the data set's first close, and keeps them.
    """
    if market.prices is not None:
        return market
    growths = np.vstack([np.ones(market.n_assets), market.relatives]).cumprod(axis=0)
    prices = FIRST_PRICE * np.column_stack([growths, growths.mean(axis=1)])
    table = pd.DataFrame(prices, market.index, [*market.assets, INDEX])
    priced = Market.from_prices(table, name=market.name, jumps="real")
    return replace(priced, identifiers={"benchmark": INDEX}, notes=market.notes)
