"""What was best, in hindsight."""

from sansregret.engine import Benchmark, Strategy
from sansregret.engine.hindsight import Optimum, best_constant, best_single
from sansregret.engine.limits import Limits
from sansregret.market import Market
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.passive import CRP


class BestAsset(BuiltIn, Benchmark):
    """Everything in the asset that ended highest (hindsight).

    It is the best `CRP` whose weight is all on one asset. While that asset is unlisted the ledger
    holds the others equally, and under limits it holds the nearest weights that they allow.

    Examples:
        >>> run = sr.backtest("best", sr.load_dataset("nyse-o"))
        >>> run.next_weights.idxmax(), round(run.final_wealth, 2)
        ('morris', 54.14)
    """

    name = "best"

    def fit(self, market: Market, limits: Limits | None = None) -> Strategy:
        return CRP(best_single(market, limits).weights)


class BCRP(BuiltIn, Benchmark):
    """The constant weights that ended highest before fees (hindsight).

    They maximise Σ ln(b · x), among the weights b that the run's limits allow. Where assets come
    and go, they are the best that a search finds for the ledger's own wealth, with no certificate.

    Examples:
        >>> best = sr.BCRP().solve(sr.load_dataset("nyse-o").select(["iroqu", "kinar"]))
        >>> best.weights.round(4).tolist(), best.certificate < 1e-9
        ([0.5394, 0.4606], True)
    """

    name = "bcrp"
    paper = "Cover (1991)"

    def solve(self, market: Market, limits: Limits | None = None) -> Optimum:
        """The `weights`, their `log_wealth`, and a `certificate`: the most that others could add.

        Args:
            market: The history to fit.
            limits: Those on weights apply. The one on turnover does not.
        """
        if limits:
            limits.require_members(market.assets)
        best = best_constant(market, limits)
        return best._replace(weights=best.weights.copy())

    def fit(self, market: Market, limits: Limits | None = None) -> Strategy:
        return CRP(best_constant(market, limits).weights)
