"""The paper's rules as careful NumPy: in-place array updates, and LAPACK for the fixed point."""

import math

import numpy as np

from sansregret.arrays import Floats


def numpy_weights(name: str, relatives: Floats, eta: float | str = 0.05) -> Floats:
    periods, n = relatives.shape
    weights = np.full((periods + 1, n), 1 / n)
    rates, regrets, step, system = (
        np.ones((n, n)),
        np.zeros((n, n)),
        np.empty((n, n)),
        np.empty((n, n)),
    )
    np.fill_diagonal(rates, 0.0)
    diagonal, last = system.reshape(-1)[:: n + 1], np.eye(1, n, n - 1)[0]
    gap, rate, exponent = 0.0, 0.0, math.ceil(4 * math.log(n)) - 1
    for t, x in enumerate(relatives):
        p = weights[t]
        g = x / (p @ x)
        np.subtract(g, g[:, None], out=step)
        if name == "gbh":
            step *= p[:, None]
            step += 1
            rates *= step
        elif name == "b1exp" and eta != "auto":
            step *= (eta * p)[:, None]
            rates *= np.exp(step, out=step)
        elif name == "b1exp":
            step *= p[:, None]
            regrets += step
            top = step.max()
            term = (
                top + math.log(np.vdot(rates, np.exp(rate * (step - top))) / rates.sum()) / rate
                if gap
                else top
            )
            gap += max(term, 0.0)
            rate = math.log(n * (n - 1)) / gap
            np.exp(rate * (regrets - regrets.max()), out=rates)
            np.fill_diagonal(rates, 0.0)
        else:
            step *= p[:, None]
            regrets += step if name == "b1pol" else np.log1p(step, out=step)
            np.power(np.maximum(regrets / regrets.max(), 0.0, out=rates), exponent, out=rates)
            rates += 1e-100  # LAPACK refuses a reducible chain
            np.fill_diagonal(rates, 0.0)
        system[:] = rates
        diagonal[:] = -rates.sum(axis=1)
        system[:, -1] = 1.0
        try:
            weights[t + 1] = np.maximum(np.linalg.solve(system.T, last), 0.0)
        except np.linalg.LinAlgError:
            weights[t + 1] = p
    return weights
