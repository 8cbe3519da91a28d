"""What comes to light while an account is followed: questions, checks and notes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.accounts.questions import Assumption, Check, Doubts, Question, settle
from sansregret.accounts.records import Records
from sansregret.accounts.valuing.securities import asset_finder
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.errors import InputError


@dataclass
class Findings:
    doubts: Doubts = field(default_factory=Doubts)
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def ask(
        self,
        key: str,
        text: str,
        choices: Mapping[str, str],
        proposal: str | None,
        rows: pd.DataFrame | None,
        stake: Any = None,
        typed: str = "",
        currency: str = "",
    ) -> str | None:
        """The owner's answer to a question about these rows, or else its proposal.

        `currency` is that of the stake, if it is not the valuation's. Then give no proposal.
        """
        source, word, lines = "", "line", tuple[int, ...]()
        if rows is not None and len(read := rows[rows["source"] != ""]):
            source, word = read[["source", "line_word"]].iloc[0]
            lines = tuple(sorted(set(read["line"][read["source"] == source].tolist())))
        if stake is not None:
            stake = None if pd.isna(stake) else round(abs(float(stake)), 2)
        question = Question(key, text, choices, proposal, source, lines, stake, currency)
        answer = self.doubts.ask(replace(question, typed=typed, line_word=word))
        if key in self.doubts.answers and answer is not None and answer in choices:
            self.notes.append(f"As you answered to '{key}': {choices[answer]}")
        return answer

    def disagree(
        self,
        check: Check,
        key: str,
        advice: str,
        rows: Any,
        stake: Any,
        currency: str = "",
        **choices: str,
    ) -> str | None:
        """Record a check that failed, and ask about it. Nothing tells which side is right."""
        self.checks.append(check)
        keep = {"book": "Go on with the book as it is. The audit says that it does not agree."}
        text = f"{check.text} {advice}"
        return self.ask(key, text, keep | choices, None, rows, stake, currency=currency)

    def settle(
        self, account: Records, valuation: Valuation, highest_value: float
    ) -> tuple[Assumption, ...]:
        """The reading's doubts and the book's are assumed together, or else asked together."""
        read = [_with_stake_in(valuation, question) for question in account.questions]
        own = [replace(x, currency=x.currency or valuation.currency) for x in self.doubts.questions]
        # A doubt on which no money depends is never worth asking, however large the others are.
        idle = [each for each in own if each.stake == 0 and each.proposal]
        doubts = [*read, *(each for each in own if each not in idle)]
        assumed = settle(doubts, accept=account.accepted, highest_value=highest_value)
        return (*assumed, *map(Assumption, idle))

    def fork(self) -> Self:
        """With the same answers, for work that may be thrown away."""
        return replace(self, doubts=Doubts(self.doubts.answers), checks=[], notes=[])

    def take_in(self, other: Self) -> None:
        """Keep what a fork found."""
        self.doubts.open.update(other.doubts.open)
        self.checks += other.checks
        self.notes += other.notes


def _with_stake_in(valuation: Valuation, question: Question) -> Question:
    """In the account's currency, and with its shares at their highest price."""
    if question.stake is None:
        return question
    market, find = valuation.market, asset_finder(valuation.market)
    try:
        stake = question.stake * valuation.rate(question.currency, np.array([market.n_periods]))[0]
        for asset, shares in question.shares.items():
            prices = valuation.quotes[:, find(asset)] if find(asset) >= 0 else [np.nan]
            stake += abs(shares) * np.fmax.reduce(prices)
    except InputError:  # no rate, or no price as quoted
        stake = np.nan
    known = None if np.isnan(stake) else round(float(stake), 2)
    return replace(question, stake=known, currency=valuation.currency, shares={})
