"""What the owner has given so far. Each part is frozen, so its result is worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from sansregret.accounts import Account
from sansregret.accounts.importers.exports import read_provisionally
from sansregret.accounts.mapping_file import answers_in, with_answers
from sansregret.accounts.questions import OpenQuestions, Question
from sansregret.accounts.valuing.securities import asset_finder
from sansregret.app import fields
from sansregret.auditing import example
from sansregret.auditing.from_account import audit
from sansregret.auditing.review import AuditReview
from sansregret.display import discreetly
from sansregret.errors import InputError
from sansregret.market import Market, load_dataset, read_market
from sansregret.report.audit.page import review_page
from sansregret.report.document import Page
from sansregret.tables import NamedFile

Result = TypeVar("Result")


class Attempt(NamedTuple, Generic[Result]):
    """A result, or what stands in its way. With nothing to work on, it has none of them."""

    result: Result | None = None
    error: str = ""
    questions: tuple[Question, ...] = ()


def attempt(work: Callable[[], Result]) -> Attempt[Result]:
    try:
        return Attempt(work())
    except OpenQuestions as doubts:
        return Attempt(questions=doubts.questions)
    except InputError as error:
        return Attempt(error=discreetly(str(error)))


def _asset(name: str, market: Market | None) -> Market:
    """Given as text, a benchmark could also name a file with a rule in it, which would be run."""
    if market is None:
        raise InputError("A benchmark needs its prices. Give them, or empty `benchmark`.")
    column = asset_finder(market)(name)
    return market.select(name if column < 0 else market.assets[column])


class Answer(NamedTuple):
    question: Question
    choice: str


@dataclass(frozen=True)
class Exports:
    files: tuple[NamedFile, ...] = ()
    saved: Mapping[str, Any] = field(default_factory=dict)
    """The mapping file of an earlier visit, and the other names that the owner has given."""
    answers: Mapping[str, Answer] = field(default_factory=dict)
    """Those of this visit, by their questions' keys."""
    options: Mapping[str, str] = field(default_factory=dict)

    @property
    def mapping(self) -> dict[str, Any]:
        """All the answers, as `layout` takes them."""
        choices = {key: answer.choice for key, answer in self.answers.items()}
        questions = [answer.question for answer in self.answers.values()]
        return with_answers(self.saved, questions, choices)

    @property
    def to_save(self) -> dict[str, Any]:
        """With the options that a mapping file can hold."""
        keys = [key for key in ("date_format", "decimal") if self.options.get(key)]
        return self.mapping | {key: self.options[key] for key in keys}

    @property
    def saved_answers(self) -> dict[str, str]:
        return attempt(lambda: answers_in(self.saved)).result or {}

    @cached_property
    def account(self) -> Attempt[Account]:
        return attempt(self._read) if self.files else Attempt()

    def _read(self) -> Account:
        options = fields.keywords(self.options, fields.FOR_EXPORTS)
        return read_provisionally(list(self.files), layout=self.mapping, **options)


@dataclass(frozen=True)
class Prices:
    files: tuple[NamedFile, ...] = ()
    rates: NamedFile | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    download: NamedFile | None = None
    """The one of the files that came from Yahoo."""
    of_example: bool = False

    @property
    def given(self) -> bool:
        return bool(self.files) or self.of_example

    @cached_property
    def market(self) -> Attempt[Market]:
        return attempt(self._read) if self.given else Attempt()

    def _read(self) -> Market:
        if self.of_example:
            return example.with_prices(load_dataset(example.DATASET))
        options = fields.keywords(self.options, fields.FOR_PRICES)
        source = self.files[0] if len(self.files) == 1 else self.files
        return read_market(source, currency="local", rates=self.rates, **options)


@dataclass(frozen=True)
class Inputs:
    exports: Exports = field(default_factory=Exports)
    prices: Prices = field(default_factory=Prices)
    options: Mapping[str, str] = field(default_factory=dict)

    @property
    def lacks_prices(self) -> bool:
        """Dated positions with shares and values can do without."""
        if self.prices.given:
            return self.prices.market.result is None
        account = self.exports.account.result
        return account is None or bool(len(account.movements) or self.review.error)

    @cached_property
    def review(self) -> Attempt[AuditReview]:
        account, market = self.exports.account.result, self.prices.market
        if account is None or market.error or (len(account.movements) and not self.prices.given):
            return Attempt()
        known = fields.TOTAL, *fields.FOR_AUDIT, *fields.FOR_RARE_AUDITS

        def work() -> AuditReview:
            options = fields.keywords(self.options, known)
            if "benchmark" in options:
                options["benchmark"] = _asset(options["benchmark"], market.result)
            return AuditReview(audit(account, market.result, **options))

        return attempt(work)

    @cached_property
    def report(self) -> Page | None:
        if self.review.result is None:
            return None
        subtitle = example.INVENTED if self.prices.of_example else ""
        return review_page(self.review.result, subtitle=subtitle, respell=fields.with_labels)

    @property
    def open_questions(self) -> tuple[Question, ...]:
        """Without prices, the book cannot yet ask its own, or tell which doubts are small."""
        account = self.exports.account
        if account.result is None:
            return account.questions
        if self.lacks_prices or self.review.error:
            return account.result.questions
        return self.review.questions

    @property
    def assumed(self) -> tuple[Question, ...]:
        review = self.review.result
        return tuple(each.question for each in review.audit.assumptions) if review else ()
