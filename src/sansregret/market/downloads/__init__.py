"""Prices from Yahoo Finance. `yahoo` is the only module that uses the network."""

from sansregret.market.downloads.listings import Wanted
from sansregret.market.downloads.request import Download, PriceRequest

__all__ = ["Download", "PriceRequest", "Wanted"]
