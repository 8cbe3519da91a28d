"""The app's steps on 5,000 transactions, over HTTP, against the same work in Python."""

import http.client
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

import sansregret as sr
from benchmarks.accounts import history
from benchmarks.tools import Result, peak_bytes, prices, seconds
from sansregret.app.server import listening
from sansregret.auditing.review import AuditReview
from sansregret.report.audit import close_ups
from sansregret.report.audit.page import review_page


class Browser:
    def __init__(self, address: str) -> None:
        self._address = urlsplit(address)
        self._connection = http.client.HTTPConnection(self._address.netloc)

    def open(self, path: str, form: dict | None = None) -> bytes:
        """The page that a request leads to."""
        path = path if path.startswith("/") else self._address.path + path
        if form is None:
            self._connection.request("GET", path)
        else:
            boundary, body = encode_multipart(form)
            kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
            self._connection.request("POST", path, body, kind)
        reply = self._connection.getresponse()
        page, onward = reply.read(), reply.getheader("Location")
        assert reply.status < 400
        return self.open(onward) if onward else page

    def upload(self, step: str, file: Path) -> bytes:
        with file.open("rb") as stream:
            return self.open(f"{step}/add", {"files": FileStorage(stream, file.name)})


def measure() -> Iterator[Result]:
    yield from _steps(5_000, 2520, 50)
    yield from _steps(50_000, 5040, 250)


def _steps(count: int, days: int, assets: int) -> Iterator[Result]:
    closes = prices(days, assets).round(4)
    with tempfile.TemporaryDirectory() as folder, listening() as server:
        export, quotes = Path(folder, "export.csv"), Path(folder, "prices.csv")
        history(closes, count).to_csv(export, index=False)
        closes.to_csv(quotes)
        Thread(target=server.run, daemon=True).start()
        browser = Browser(server.address)

        def from_files() -> bytes:
            browser.open("exports/clear", {})
            browser.upload("exports", export)
            return browser.upload("prices", quotes)

        def report(account: sr.Account, market: sr.Market, benchmark: str | None = None) -> str:
            return review_page(AuditReview(sr.audit(account, market, benchmark=benchmark))).html()

        assert b"Where the money went" in from_files()
        times = seconds(from_files, lambda: report(sr.read_account(export), sr.read_market(quotes)))
        yield f"{count:,} transactions: two uploads to the audit", *times, peak_bytes(from_files)

        account, market = sr.read_account(export), sr.read_market(quotes)
        names = cycle(market.assets[2:])
        times = seconds(
            lambda: browser.open("audit", {"benchmark": next(names)}),
            lambda: report(account, market, next(names)),
        )
        yield "  another benchmark", *times
        review = AuditReview(sr.audit(account, market, benchmark="s0"))
        times = seconds(
            lambda: browser.open(f"audit/swap?alone&from=s1&to={next(names)}"),
            lambda: close_ups.swap_section(review, "s1", next(names)).html(),
        )
        yield "  a swap", *times
