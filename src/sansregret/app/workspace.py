"""The one audit that the server holds. Every tab shows it, and changes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from threading import RLock
from typing import Any

from werkzeug.datastructures import FileStorage

from sansregret.accounts.importers.layout_question import LayoutQuestion
from sansregret.accounts.importers.mappings import layouts_with
from sansregret.accounts.mapping_file import merged, read_mapping
from sansregret.accounts.questions import Question
from sansregret.app.fetching import Fetching
from sansregret.app.inputs import Answer, Exports, Inputs, Prices
from sansregret.app.uploads import Uploads
from sansregret.auditing import example
from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.market.downloads import Download, PriceRequest
from sansregret.tables import NamedFile, write_table

DOWNLOAD = "yahoo-prices.parquet"


class Workspace:
    """Hold `lock` while using it."""

    def __init__(self, uploads: Uploads) -> None:
        self.uploads, self.lock = uploads, RLock()
        self.inputs = Inputs()
        self.fetching: Fetching | None = None
        self._downloaded = Download()
        """The rows of `inputs.prices.download`, while there is one."""
        self.notice = ""
        """Why the last form was refused. The next page shows it, once."""

    def start_again(self) -> None:
        self.uploads.remove(self.inputs.exports.files)
        self.set_prices(Prices())
        self.stop_fetching()
        self.inputs = Inputs()

    def open_example(self) -> None:
        if self.inputs.exports.files and not self.inputs.prices.of_example:
            raise InputError("The example would replace your own exports. Remove those first.")
        self.start_again()
        account = NamedFile(example.ACCOUNT, example.ACCOUNT.name)
        self.inputs = Inputs(Exports((account,)), Prices(of_example=True))

    def add_exports(self, given: Iterable[FileStorage]) -> None:
        """A TOML file among them holds the answers of an earlier visit."""
        files = self.uploads.add(given)
        if self.inputs.prices.of_example:
            self.start_again()
        mappings = [file for file in files if file.suffix.lower() == ".toml"]
        exports = [file for file in files if file not in mappings]
        self.change_exports(files=(*self.inputs.exports.files, *exports))
        try:
            for file in mappings:
                self._load_answers(file)
        finally:
            self.uploads.remove(mappings)
        self._forget_layouts_of_removed_files()

    def _load_answers(self, file: NamedFile) -> None:
        mapping, saved = read_mapping(file), self.inputs.exports.saved
        layouts_with(mapping, file.name)  # which refuses any other TOML file
        names = {"symbols": saved["symbols"]} if saved.get("symbols") else {}
        self.change_exports(saved=merged(names, mapping))

    def _forget_layouts_of_removed_files(self) -> None:
        """They are kept for a newer export, until they stand in the way of another broker's."""
        exports = self.inputs.exports
        if not exports.account.error:
            return
        names = tuple(without_numbers(file.name) for file in exports.files)
        answers = {
            key: answer
            for key, answer in exports.answers.items()
            if not isinstance(answer.question, LayoutQuestion)
            or answer.question.source.startswith(names)
        }
        if answers != exports.answers and not replace(exports, answers=answers).account.error:
            self.change_exports(answers=answers)

    def remove_export(self, key: str) -> None:
        """`key` is the name under which we stored it."""
        if self.inputs.prices.of_example:
            self.start_again()
        files = self.inputs.exports.files
        self.uploads.remove(file for file in files if file.stored.name == key)
        self.change_exports(files=tuple(file for file in files if file.stored.name != key))
        self._forget_layouts_of_removed_files()

    def use_as_prices(self, key: str) -> None:
        """For a file that was dropped among the exports."""
        files = self.inputs.exports.files
        if chosen := [file for file in files if file.stored.name == key]:
            self.add_prices(chosen)
            self.change_exports(files=tuple(file for file in files if file not in chosen))

    def change_exports(self, **changes: Any) -> None:
        self.inputs = replace(self.inputs, exports=replace(self.inputs.exports, **changes))

    def rename(self, names: Mapping[str, str]) -> None:
        """For some of the export's symbols, the name in the prices."""
        self.change_exports(saved={**self.inputs.exports.saved, "symbols": names})

    def add_prices(self, files: Sequence[NamedFile]) -> None:
        """Each joins those given so far, or takes the place of one with its name."""
        old, names = self.inputs.prices, {file.name for file in files}
        self.stop_fetching()
        self._set_price_files((*(file for file in old.files if file.name not in names), *files))

    def remove_prices(self, key: str) -> None:
        """An older tab may name a file that is gone, which changes nothing."""
        old = self.inputs.prices
        if old.rates and old.rates.stored.name == key:
            self.set_prices(replace(old, rates=None))
        elif any(file.stored.name == key for file in old.files):
            self.stop_fetching()
            self._set_price_files(tuple(file for file in old.files if file.stored.name != key))

    def _set_price_files(self, files: tuple[NamedFile, ...]) -> None:
        """The options were given for the old files, so they go with the last of them."""
        old = self.inputs.prices
        options = old.options if any(file in files for file in old.files) else {}
        download = old.download if old.download in files else None
        self.set_prices(Prices(files, old.rates, options, download) if files else Prices())

    def set_prices(self, prices: Prices) -> None:
        old, kept = self.inputs.prices, (*prices.files, prices.rates)
        self.uploads.remove(file for file in (*old.files, old.rates) if file and file not in kept)
        self.inputs = replace(self.inputs, prices=prices)

    def set_options(self, texts: Mapping[str, str]) -> None:
        options = {**self.inputs.options, **texts}
        if options != self.inputs.options:
            self.inputs = replace(self.inputs, options=options)

    def answer(self, picks: Iterable[tuple[Question, str]]) -> None:
        """A choice that is refused loses none of the others."""
        answers, refusals = dict(self.inputs.exports.answers), []
        for question, choice in picks:
            try:
                question.answered(choice)
                answers[question.key] = Answer(question, choice)
            except InputError as error:
                refusals.append(str(error))
        if answers != self.inputs.exports.answers:
            self.change_exports(answers=answers)
        if refusals:
            raise InputError(" ".join(refusals))

    def stop_fetching(self) -> None:
        if self.fetching is not None:
            self.fetching.cancel()
        self.fetching = None

    def fetch(self, request: PriceRequest) -> None:
        def keep(download: Download) -> None:
            with self.lock:
                if self.fetching is fetching:  # or the owner has started again, or given a file
                    self._set_download(download)

        if self.fetching is None or not self.fetching.running:
            earlier = self._downloaded if self.inputs.prices.download else Download()
            cache = self.uploads.folder / "yfinance"
            self.fetching = fetching = Fetching(request, earlier, cache, keep)

    def _set_download(self, download: Download) -> None:
        """It takes the place of the last one. The owner's own files and options stay."""
        old, file = self.inputs.prices, self.uploads.new(DOWNLOAD)
        write_table(download.table, file.stored)
        own = [each for each in old.files if each != old.download]
        self.set_prices(Prices((file, *own), old.rates, old.options, file))
        self.set_options({"benchmark": ""})  # the download marks its own
        self._downloaded = download
