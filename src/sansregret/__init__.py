"""On-line portfolio selection and prediction with expert advice, built on internal regret.

>>> import sansregret as sr
>>> run = sr.backtest("b1exp:eta=0.05", sr.load_dataset("nyse-o"), fee=0.001)
>>> round(run.final_wealth, 2)
25.34

Prices
    `read_market` reads your files, `load_dataset` a classic data set, and `Market` takes frames.
Research
    `backtest` runs one strategy, `compare` several, and `sweep` many on subsets of the assets.
    Strategies are classes such as `GBH`, or specs such as "eg:eta=0.1", which the command
    `sansregret list` shows. Subclass `Strategy` for your own, and test it with `check_strategy`.
Your portfolio
    `audit` finds the simple changes that would have gained most, and says whether that is luck.
Trading
    `Live` follows a strategy close by close, `orders` sizes its trades, and `save` and `load`
    keep it between days.
Forecasts
    `experts` blends forecasts, and plays games on tables of losses.
Figures
    `plot` draws results, and `write_report` makes a web page of one.

Input that cannot be used raises `InputError`. Each name has its own help, as in help(sr.audit).
"""

# Names load on first use, so that `sansregret --help` imports neither Numba nor pandas.
# __init__.pyi lists them, for the loader and for type checkers alike.
import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
