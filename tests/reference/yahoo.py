"""A stand-in for Yahoo's servers. yfinance runs as it is, and only its HTTP replies are made up."""

import json
from types import SimpleNamespace

import pandas as pd
import yfinance

from sansregret.market.downloads import yahoo


def chart(days, currency, closes, actions=None, kind="EQUITY"):
    """Closes and dividends are as Yahoo gives them, divided by later splits."""
    stamps = [int((day + pd.Timedelta(hours=15)).timestamp()) for day in days]
    events = {
        name: {
            str(row): {"date": stamps[row]}
            | ({"numerator": size, "denominator": 1} if name == "splits" else {"amount": size})
            for row, size in rows.items()
        }
        for name, rows in (actions or {}).items()
    }
    meta = {
        "currency": currency,
        "exchangeTimezoneName": "Europe/London" if currency == "GBp" else "America/New_York",
        "instrumentType": kind,
        "validRanges": ["1d"],
    }
    closes = list(closes)
    bars = dict.fromkeys(["open", "high", "low", "close"], closes) | {"volume": [1000] * len(days)}
    indicators = {"quote": [bars], "adjclose": [{"adjclose": closes}]}
    return {"meta": meta, "timestamp": stamps, "indicators": indicators, "events": events}


def serve(monkeypatch, folder, charts, isins=None):
    """Returns the service. It records what is `asked`, and first gives each of its `troubles`."""
    service = SimpleNamespace(asked=[], troubles={}, pauses=[], charts=dict(charts))
    service.isins = dict(isins or {})

    def answer(_session, *, url, params=None, **_):
        name = url.rpartition("/")[2]
        service.asked.append((name, params))
        trouble = next(service.troubles.get(name, iter(())), None)
        if isinstance(trouble, Exception):
            raise trouble
        if trouble:
            return reply(trouble, "<html>Sorry</html>")
        if name == "search":
            hits = service.isins.get(params["q"], [])[: params["quotesCount"]]
            return reply(200, json.dumps({"quotes": [{"symbol": hit} for hit in hits]}))
        if name in service.charts and params["interval"] == "1d":
            return reply(
                200, json.dumps({"chart": {"result": [service.charts[name]], "error": None}})
            )
        error = {"description": "No data found"}
        return reply(404, json.dumps({"chart": {"result": None, "error": error}}))

    data = yfinance.data.YfData
    monkeypatch.setattr(type(data()._session), "get", answer)
    monkeypatch.setattr(data, "_get_cookie_and_crumb", lambda *_: (None, "basic"))
    monkeypatch.setattr(yahoo, "time", SimpleNamespace(sleep=service.pauses.append))
    data.cache_get.cache_clear()
    yfinance.set_tz_cache_location(str(folder))
    # A cache that is in use would stay where it is, in a folder that may be gone.
    monkeypatch.setattr(yfinance.cache._TzCacheManager, "_tz_cache", None)
    monkeypatch.setattr(yfinance.cache._ISINCacheManager, "_isin_cache", None)
    return service


def reply(status, text):
    return SimpleNamespace(
        status_code=status, text=text, url="", json=lambda: json.loads(text), raise_for_status=list
    )
