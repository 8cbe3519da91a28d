"""A download that goes on in a thread of its own, while the page asks how far it has got."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from sansregret import progress
from sansregret.errors import InputError
from sansregret.market.downloads import Download, PriceRequest


class Fetching:
    """If any prices come, `keep` is given them, with the `earlier` ones for whatever did not."""

    def __init__(
        self,
        request: PriceRequest,
        earlier: Download,
        cache: Path,
        keep: Callable[[Download], None],
    ) -> None:
        self.request, self.done, self.total = request, 0, 0
        self.result: Download | None = None
        self.error, self._stop = "", Event()
        self._thread = Thread(target=self._run, args=(earlier, cache, keep), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        """No further symbol is asked for."""
        self._stop.set()

    def _run(self, earlier: Download, cache: Path, keep: Callable[[Download], None]) -> None:
        progress.display.set(self._count)
        try:
            self.result = self.request.fetch(cache)
            if self.result.prices:
                self.result = self.result.filled_from(earlier, self.request.benchmark)
                keep(self.result)
        except CancelledError:
            pass
        except (InputError, OSError) as error:
            self.error = str(error)
        except Exception:
            self.error = "Something went wrong in sansregret. The terminal has the details."
            raise

    @contextmanager
    def _count(self, _label: str, total: int | None) -> Iterator[progress.Advance]:
        self.total = total or self.total
        yield self._advance

    def _advance(self, steps: int) -> None:
        self.done += steps
        if self._stop.is_set():
            raise CancelledError
