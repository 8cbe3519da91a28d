"""The rules for experts, by name."""

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.losses import LossFunction
from sansregret.experts.rules.blend_rules import (
    BOA,
    Auto,
    MLEwa,
    MLPoly,
    PlainMean,
    PlainMedian,
    Ridge,
)
from sansregret.experts.rules.expert_rule import AnyRule, ExpertRule
from sansregret.experts.rules.game_rules import (
    Blackwell,
    BlumMansour,
    FixedShare,
    Hedge,
    Poly,
    RegretMatching,
)
from sansregret.parameters import instances, look_up

RULES: dict[str, type[ExpertRule]] = {
    rule.name: rule
    for rule in (
        *(Auto, MLPoly, MLEwa, BOA, Ridge, PlainMean, PlainMedian),
        *(Hedge, FixedShare, Poly, RegretMatching, Blackwell, BlumMansour),
    )
}


def parse(spec: AnyRule) -> ExpertRule:
    """The rule that a spec such as `blackwell:eta=0.1` stands for."""
    if isinstance(spec, ExpertRule):
        return spec
    if isinstance(spec, type) and issubclass(spec, ExpertRule):
        return spec()
    if not isinstance(spec, str):
        raise InputError(
            "A rule is a spec like 'hedge:eta=0.1', or an object like sr.experts.Hedge(eta=0.1), "
            f"not a {type(spec).__name__}."
        )
    name, _, settings = map(str.strip, spec.partition(":"))
    name = look_up(name, RULES, "rule")
    if not settings:
        return RULES[name]()
    (_, rule), *others = instances(name, RULES[name], settings)
    if others:
        raise InputError(f"'{spec}' is a grid of rules. Pick one value.")
    return rule


def new_blender(
    rule: ExpertRule, n: int, loss: LossFunction, prior: Floats | None = None
) -> Blender:
    if prior is not None and not rule.takes_prior:
        raise InputError(f"{rule.name} takes no `prior`. Leave it out, or choose another rule.")
    return rule.blender(CurrentRow.create(n, prior), loss)


def stored(rule: ExpertRule) -> AnyRule:
    """As a saved object holds it: by its spec, unless a user wrote its class."""
    return str(rule) if RULES.get(rule.name) is type(rule) else rule
