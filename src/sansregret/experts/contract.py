"""The contract that every rule for experts must keep."""

import copy
from collections.abc import Iterator

import numpy as np

from sansregret.arrays import Floats
from sansregret.experts.combining.combine import combine
from sansregret.experts.combining.combiner import Combiner
from sansregret.experts.games.game import Player, play
from sansregret.experts.rules.expert_rule import AnyRule, ExpertRule
from sansregret.experts.rules.rule_names import parse


def check_rule(rule: AnyRule, n_experts: int = 5, n_rounds: int = 60, seed: int = 0) -> None:
    """Run a rule on calm and nasty forecasts, and raise AssertionError if it breaks the contract.

    The weights and any corrections explain the predictions. The weights stay on the simplex, and
    leave out absent experts. No outcome changes an earlier prediction, and no group another. A
    `Combiner` equals `combine`, and resumes exactly. In a game, a `Player` equals `play`, and the
    regret keeps the rule's bounds.

    Args:
        rule: A spec or a rule object.
        n_experts: How many experts to try it with.
        n_rounds: For how many rounds.
        seed: Of the forecasts.

    Examples:
        >>> sr.experts.check_rule("fixed-share:alpha=0.01")
    """
    recipe = parse(rule)
    for name, forecasts, outcomes in _tables(n_rounds, n_experts, np.random.default_rng(seed)):
        breaches = [*_blend_breaches(recipe, forecasts, outcomes)]
        if not recipe.needs_forecasts:
            breaches += _game_breaches(recipe, np.nan_to_num(np.abs(forecasts - outcomes[:, None])))
        if breaches:
            raise AssertionError(
                f"On the {name} table, {recipe} broke the contract: {breaches[0]}."
            )


def _tables(
    rounds: int, n: int, random: np.random.Generator
) -> Iterator[tuple[str, Floats, Floats]]:
    outcomes = random.normal(50, 10, rounds)
    calm = outcomes[:, None] + random.normal(random.normal(size=n), 2, (rounds, n))
    yield "calm", calm, outcomes
    yield "biased", calm - 20, outcomes
    sizes = 10 ** random.uniform(-4, 4, rounds)
    yield "wild", calm * sizes[:, None], outcomes * sizes
    tied = calm.round(-1)
    tied[:, 0], tied[:, -1], tied[::7] = outcomes.round(-1), tied[:, n // 2], 0.0
    yield "tied", tied, outcomes.round(-1)
    absent = np.where(random.random(calm.shape) < 0.3, np.nan, calm)
    absent[: rounds // 2, 0] = absent[rounds // 2 :, -1] = absent[rounds // 3] = np.nan
    yield "absent", absent, np.where(random.random(rounds) < 0.1, np.nan, outcomes)


def _blend_breaches(rule: ExpertRule, forecasts: Floats, outcomes: Floats) -> Iterator[str]:
    (rounds, n), absent = forecasts.shape, np.isnan(forecasts)
    mix = combine(forecasts, outcomes, rule, delay=2)
    weights, predictions = mix.weights.to_numpy(), mix.predictions.to_numpy()
    terms = np.c_[weights * np.nan_to_num(forecasts), mix.corrections]
    error = np.abs(terms.sum(axis=1) - predictions) - 1e-9 * np.abs(terms).sum(axis=1)
    if (error > 0).any() or (np.isnan(predictions) != absent.all(axis=1)).any():
        yield "its weights and corrections do not give its predictions"
    if weights[absent].any():
        yield "an absent expert had weight"
    if rule.on_simplex and (
        weights.min() < 0 or not np.allclose(weights.sum(axis=1), ~absent.all(axis=1), 0, 1e-9)
    ):
        yield "its weights left the simplex"
    cut = 2 * rounds // 3
    changed = combine(forecasts, np.r_[outcomes[:cut], -outcomes[cut:]], rule, delay=2)
    if not _same(changed.predictions[: cut + 3], predictions[: cut + 3]):
        yield "an outcome changed a prediction that was issued before it"
    twice = np.tile(forecasts, (2, 1)), np.r_[-outcomes, outcomes]
    grouped = combine(*twice, rule, by=np.arange(2).repeat(rounds), delay=2)
    if not _same(grouped.predictions[rounds:], predictions):
        yield "one group learned from another"
    combiner, live = Combiner(n, rule), []
    for t, row in enumerate(forecasts):
        if t > 2:
            combiner.update(outcomes[t - 3])
        live.append(combiner.predict(row))
        combiner = copy.copy(combiner) if t == cut else combiner
    if not _same(live, predictions):
        yield "a Combiner, copied on the way, differs from combine"


def _game_breaches(rule: ExpertRule, losses: Floats) -> Iterator[str]:
    game, player = play(rule, losses), Player(rule, losses.shape[1])
    player.update(losses[: len(losses) // 2])
    player = copy.copy(player)
    player.update(losses[len(losses) // 2 :])
    if not _same(player.weights, game.next_weights):
        yield "a Player, copied on the way, differs from play"
    for kind, regrets in game.regret.through_time.items():
        bound = getattr(game.regret, f"{kind}_bound")
        if bound is not None and regrets.max() > bound * (1 + 1e-9):
            yield f"its {kind} regret passed its bound"


def _same(left: object, right: object) -> bool:
    return np.array_equal(np.asarray(left), np.asarray(right), equal_nan=True)
