"""`Reader`: takes one export after another, and then gives their `Account`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sansregret.accounts.account import Account
from sansregret.accounts.importers import cutting, nested_files, summaries
from sansregret.accounts.importers.brokers import hook_of
from sansregret.accounts.importers.drafts import draft_rows, readable_draft, without_remarks
from sansregret.accounts.importers.joining import join
from sansregret.accounts.importers.layout_question import layout_question, with_rows_as_read
from sansregret.accounts.importers.layouts import OWN, PLAIN, PROPOSED, Layout
from sansregret.accounts.importers.mappings import own_layout
from sansregret.accounts.importers.other_files import refuse_lookalikes, refuse_other_files
from sansregret.accounts.importers.positions import (
    NEEDED,
    PYFOLIO_INDEX,
    PositionTable,
    draft_positions,
    listed_rows,
    read_positions,
    table_positions,
)
from sansregret.accounts.importers.proposing.columns import Proposal
from sansregret.accounts.importers.proposing.layout import propose
from sansregret.accounts.importers.sections import Section, TwoReadings
from sansregret.accounts.importers.sheets import sheet_of_transactions
from sansregret.accounts.importers.text import filled, repeated
from sansregret.accounts.importers.transactions import read_transactions
from sansregret.accounts.questions import Doubts, OpenQuestions
from sansregret.accounts.schema import FLOWS, POSITIONS, TOTALS, TRADES, conform, of_kind, stack
from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.tables import Table, as_table, read_rectangle, read_table

_ACCOUNT_IN_TITLE = re.compile(r"(?:XXX|\.\.\.|…|Account[_ ])[-_ ]?[A-Z]?(\d{4}-\d{4}\b|\d{3,})")
_WHICH = "Which column holds what?"


class _Cells(NamedTuple):
    """A file or a frame, ready to be tried with layouts."""

    cut: Callable[[Sequence[Layout]], list[Section]]
    likeliest_table: Callable[[], Section | None]


@dataclass
class Reader:
    layouts: Sequence[Layout]
    symbols: Mapping[str, str]
    doubts: Doubts
    date_format: str | None
    decimal: str | None
    sheet: str | int | None
    movements: list[pd.DataFrame] = field(default_factory=list)
    tables: list[PositionTable] = field(default_factory=list)
    options: list[pd.DataFrame] = field(default_factory=list)
    totals: list[pd.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    n_files: int = 0
    layouts_used: set[str] = field(default_factory=set)

    def read(self, export: Any, name: str) -> None:
        """`name` is for a frame. A file goes by its own."""
        self.n_files += 1
        file_name = export.name if _is_file(export) else ""
        name = without_numbers(file_name) or name
        if isinstance(export, Table):
            self._read_table(export, name)
            return
        try:
            export = _as_frame_if_json(export, name)
            cells = self._cells(export, name)
        except nested_files.EmptyExport:
            self.notes.append(f"{name} lists no transactions.")
            return
        sections = cells.cut(self.layouts)
        if all(section.layout.lists == "remarks" for section in sections):
            sections = []
        table = _doubtful_table(cells, sections)
        if table is not None:
            refuse_lookalikes(table)
        if table is not None and (proposal := self._better_proposal(table, sections)):
            self._read_as_proposed(cells, table, proposal, file_name)
        elif sections:
            self._read_sections(sections, file_name)
        else:
            self._refuse_unused_layout(name)
            if table is not None:
                refuse_other_files(table)
            self._read_table(export, name)

    def refuse_prices_among_transactions(self) -> None:
        """A column for each asset could be positions, but beside transactions it is prices."""
        for table in self.tables if self.movements else ():
            if table.headings == {"number": ""} and table.rows["date"].nunique() > 1:
                raise InputError(
                    f"{table.rows['source'].iloc[0]} seems to hold prices. Give it as the prices, "
                    "after the account. If it says what you held, give it as `positions`."
                )

    def account(self) -> Account:
        if not self.movements and not self.tables:
            raise InputError(" ".join(self.notes))
        self._refuse_unused_layout("The account")
        joined = join(self.movements, [table.rows for table in self.tables])
        return Account(
            joined.movements,
            joined.holdings,
            notes=(*self.notes, *joined.notes),
            later_names=joined.later_names,
            headings={key: text for each in self.tables for key, text in each.headings.items()},
            unread={key: text for each in self.tables for key, text in each.unread.items()},
            stated_options=stack([conform({}, POSITIONS), *self.options]),
            totals=stack([conform({}, TOTALS), *self.totals]),
            questions=self.doubts.questions,
            answers=self.doubts.answers,
        )

    def _cells(self, export: Any, name: str) -> _Cells:
        if not _is_file(export):
            table = cutting.frame_table(export, name)
            if table is None:
                return _Cells(lambda _: [], lambda: None)
            return _Cells(partial(cutting.frame_sections, table), lambda: table)
        with _named(export, name):
            sheet = self.sheet
            if sheet is None:
                sheet = sheet_of_transactions(export, name, self.layouts, self.doubts)
            cells = nested_files.flex_tables(export) or read_rectangle(export, sheet)
        return _Cells(
            partial(cutting.cut_sections, cells, name),
            partial(cutting.likeliest_table, cells, name),
        )

    def _better_proposal(self, table: Section, sections: list[Section]) -> Proposal | None:
        """A plain layout that fits stands, unless it passes over a column that moves money."""
        layout, headings = table.layout, table.headings
        named = layout.named(headings)
        # Amount can be the value of a position, or the cash of a trade.
        twofold = layout.lists == "positions" and table.headed("amount")
        if named >= {k for k, heading in enumerate(headings) if heading} and not twofold:
            return None
        proposal = propose(replace(table, decimal=self.decimal))
        if proposal is None or not sections:
            return proposal
        if layout.lists == "positions" or layout.name != PLAIN:
            return proposal if proposal.shows_trades else None
        if proposal.lacks:
            return None
        telling = {"shares", "price", "amount", "gross", "debit", "credit", "detail", "currency"}
        if not table.find("symbol") and not table.find("isin"):
            telling |= {"symbol", "isin", "name"}
        if not table.find("amount") or "gross" in proposal.roles:
            telling |= {"fee", "tax"}
        missed = any(set(proposal.roles.get(role, ())) - named for role in telling)
        return proposal if missed or proposal.skip or proposal.extract else None

    def _read_as_proposed(
        self, cells: _Cells, table: Section, proposal: Proposal, file_name: str
    ) -> None:
        first = self.layouts[0].name not in (OWN, PROPOSED)
        question = layout_question(table, proposal, first=first)
        answer = self.doubts.answers.get(question.key)
        if answer is None and proposal.lacks:
            text = f"the layout is not known, and no column was found for {proposal.lacks}."
            raise OpenQuestions([replace(question, text=f"{text} {_WHICH}", proposal=None)])
        chosen = proposal if answer is None else question.chosen(answer)
        layout = own_layout(chosen.mapping(table.headings), table.source)
        settings = self.layouts[-1]  # the last is plain, and has what the mapping says of any file
        layout = replace(
            layout,
            name=PROPOSED if answer is None else OWN,
            overrides=settings.overrides,
            currency=settings.currency,
            date_format=settings.date_format,
            decimal=settings.decimal,
        )
        self.layouts = (layout, *self.layouts)
        if answer is None:
            self.doubts.ask(question)
        try:
            tables = self._read_sections(cells.cut([layout]), file_name)
        except InputError as error:
            if answer is not None or isinstance(error, TwoReadings):
                raise
            text = f"{question.text} They cannot yet be read so. {error}"
            raise OpenQuestions([replace(question, text=text, proposal=None)]) from None
        if answer is None:
            for rows in tables:
                rows["assumed"] = True
            self.doubts.open[question.key] = with_rows_as_read(question, tables)

    def _read_sections(self, sections: list[Section], file_name: str) -> list[pd.DataFrame]:
        """Returns their tables of transactions."""
        settings: dict[str, Any] = {"date_format": self.date_format, "decimal": self.decimal}
        read: list[tuple[Section, pd.DataFrame]] = []
        positions: list[pd.DataFrame] = []
        for whole in sections:
            self.layouts_used.add(whole.layout.name)
            section = replace(whole, doubts=self.doubts, siblings=sections, **settings).filtered()
            if section.layout.lists == "positions":
                positions.append(self._read_positions(listed_rows(section), file_name))
            elif section.layout.lists == "transactions" and len(data := without_remarks(section)):
                read.append((data, self._read_transactions(data, file_name)))
        for _, group in groupby(read, key=lambda pair: pair[0].layout.name):
            self.notes.append(summaries.transactions_note(*zip(*group, strict=True)))
        if not read and any(section.layout.lists == "transactions" for section in sections):
            self.notes.append(f"{sections[0].source} has a heading but no transactions.")
        tables = [rows for _, rows in read]
        cash = [draft for draft in positions if "starting_cash" in draft]
        if cash and tables and _list_all_cash(tables):
            changes = summaries.stated_changes(cash, tables, sections[0])
            self.totals.append(conform(changes.assign(file=self.n_files), TOTALS))
        return tables

    def _read_transactions(self, section: Section, file_name: str) -> pd.DataFrame:
        section, draft = readable_draft(section, hook_of(section.layout, draft_rows))
        rows = self._labelled(read_transactions(draft, section, self.symbols), section, file_name)
        for key in ("source", "line_word"):
            rows[key] = repeated(getattr(section, key), len(rows))
        rows["trades_alone"] = section.layout.trades_alone
        rows["stands_in"] = section.layout.stands_in
        self.movements.append(rows)
        if total := summaries.stated_total(section):
            self.totals.append(conform({**total, "file": self.n_files}, TOTALS))
        return rows

    def _read_positions(self, section: Section, file_name: str) -> pd.DataFrame:
        """Returns their draft."""
        draft = hook_of(section.layout, draft_positions)(section)
        if len(draft) or not len(section):
            table = read_positions(draft, section, self.symbols, file_name)
            self._add_positions(table, section.source, section, file_name)
        return draft

    def _read_table(self, export: Any, name: str) -> None:
        """Positions with a column for each asset, or with names and one number each."""
        if _is_file(export):
            with _named(export, name, f" (No broker's layout fits its headings. {NEEDED})"):
                table = read_table(
                    export, date_format=self.date_format, decimal=self.decimal, sheet=self.sheet
                )
            notes = tuple(note.replace(str(export), name) for note in table.notes)
            table = replace(table, source=name, notes=notes)
        else:
            if isinstance(export, pd.DataFrame) and str(getattr(export.index, "tz", "")) == "UTC":
                export = export.rename_axis(str(export.index.name or PYFOLIO_INDEX))
            table = as_table(export, source=name, date_format=self.date_format)
        self._add_positions(table_positions(table, self.symbols), name, None, "")

    def _add_positions(
        self, table: PositionTable, source: str, section: Section | None, file_name: str
    ) -> None:
        if len(table.rows) or table.options.empty:
            self.notes.append(summaries.positions_note(table.rows, source, section))
        self.options.append(table.options)
        if len(table.rows):
            self.tables.append(replace(table, rows=self._labelled(table.rows, section, file_name)))
        self.notes += table.notes

    def _labelled(
        self, rows: pd.DataFrame, section: Section | None, file_name: str
    ) -> pd.DataFrame:
        """With their file, their broker, and the end of the account's number if a title has it."""
        titles = [*(" ".join(row) for row in (section.titles[::-1] if section else ())), file_name]
        number = next((x[1][-3:] for x in map(_ACCOUNT_IN_TITLE.search, titles) if x), "")
        broker = PLAIN if section is None else section.layout.name
        if section is not None and broker in (OWN, PROPOSED):
            # Two layouts of the user's are two brokers, whose rows never repeat each other.
            broker = f"own layout {sorted(section.layout.columns.items())}"
        account = filled(rows["account"], number) if number else rows["account"]
        return rows.assign(account=account, broker=repeated(broker, len(rows)), file=self.n_files)

    def _refuse_unused_layout(self, name: str) -> None:
        """A mapping whose columns fit no file has a typo, which must not pass unseen."""
        own = next((layout for layout in self.layouts if layout.name == OWN), None)
        passed_over = PROPOSED in self.layouts_used or not self.layouts_used
        if own is not None and OWN not in self.layouts_used and passed_over:
            wanted = (" or ".join(headings) for headings in own.columns.values())
            raise InputError(
                f"{name} has no row with all the headings of `layout`: {', '.join(wanted)}."
            )


def _doubtful_table(cells: _Cells, sections: list[Section]) -> Section | None:
    """The table to propose a layout for. Plain headings are common words, and prove little."""
    if any(section.layout.name not in (PLAIN, "pyfolio") for section in sections):
        return None
    plain = [section for section in sections if section.layout.lists == "transactions"]
    table = plain[0] if plain else cells.likeliest_table()
    return next(
        (each for each in sections if table is not None and each.headings == table.headings), table
    )


def _list_all_cash(tables: list[pd.DataFrame]) -> bool:
    """A query can leave its trades or its deposits to another file."""
    has = [any(of_kind(rows, *kinds).any() for rows in tables) for kinds in (TRADES, FLOWS)]
    return all(has) or not tables[0]["trades_alone"].any()


def _as_frame_if_json(export: Any, name: str) -> Any:
    if not _is_file(export):
        return export
    with _named(export, name):
        records = nested_files.json_table(export)
    return export if records is None else records


def _is_file(export: Any) -> bool:
    return isinstance(export, PathLike)


@contextmanager
def _named(path: Path, name: str, advice: str = "") -> Iterator[None]:
    """Errors call the file by a name that has no account's number, and its folder likewise."""
    try:
        yield
    except InputError as error:
        cause = str(error).replace(str(path), name if advice else without_numbers(str(path)))
        raise InputError(cause.replace(path.name, name) + advice) from None
