"""Write the invented account of `sansregret audit example`.

Its owner is an ordinary saver, who pays in every quarter and gets round to investing twice a year.
Each trade costs a commission, and the account a yearly fee. Now and then a holding is replaced, at
random. The owner knows nothing of the future, but several of the stocks turned out poorly.
"""

import math

import numpy as np
import pandas as pd

import sansregret as sr
from sansregret.auditing import example

SEED = 5
FIRST_DEPOSIT, QUARTERLY_DEPOSIT = 20_000, 1_000
COMMISSION, YEARLY_FEE = 45, 0.006
CASH_KEPT = 0.2
FIRST_PICKS = ["Kodak", "IBM", "Sears", "Exxon", "Dow", "GE"]
STOCKS = ["Coke", "Dow", "Exxon", "Ford", "GE", "HP", "IBM", "Kodak", "Merck", "Sears"]
COLUMNS = ["date", "action", "symbol", "quantity", "price", "fee", "amount"]


def transactions(seed: int) -> pd.DataFrame:
    market = example.with_prices(sr.load_dataset(example.DATASET))
    daily = pd.DataFrame(market.prices, market.dates, market.assets).loc["1975":]
    daily = daily.rename(columns={stock.lower(): stock for stock in STOCKS})
    quarters = daily.groupby(daily.index.to_period("Q")).head(1).round(2)
    rng = np.random.default_rng(seed)
    rows, shares = [], {}

    def cash() -> float:
        return sum(row[-1] for row in rows)

    def worth(prices: pd.Series) -> float:
        return cash() + sum(count * prices[symbol] for symbol, count in shares.items())

    def pay(prices: pd.Series, action: str, amount: float) -> None:
        rows.append((prices.name, action, None, None, None, None, round(amount, 2)))

    def trade(prices: pd.Series, symbol: str, count: int) -> None:
        action, price = "buy" if count > 0 else "sell", prices[symbol]
        amount = round(-count * price - COMMISSION, 2)
        rows.append((prices.name, action, symbol, abs(count), price, COMMISSION, amount))
        shares[symbol] = shares.get(symbol, 0) + count

    def buy(prices: pd.Series, symbol: str, budget: float) -> None:
        if budget > 500:
            trade(prices, symbol, math.floor((budget - COMMISSION) / prices[symbol]))

    pay(quarters.iloc[0], "deposit", FIRST_DEPOSIT)
    for symbol in FIRST_PICKS:
        buy(quarters.iloc[0], symbol, (1 - CASH_KEPT) * FIRST_DEPOSIT / len(FIRST_PICKS))
    for quarter in range(1, len(quarters)):
        prices = quarters.iloc[quarter]
        pay(prices, "deposit", QUARTERLY_DEPOSIT)
        if quarter % 4 == 0:
            pay(prices, "fee", -YEARLY_FEE * worth(prices))
        if quarter % 2 == 0:
            held = [symbol for symbol, count in shares.items() if count]
            if rng.random() < 0.3:
                sold = rng.choice(held)
                trade(prices, sold, -shares[sold])
                held = [symbol for symbol in STOCKS if symbol not in held]
            buy(prices, rng.choice(held), cash() - CASH_KEPT * worth(prices))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["cash balance"] = table["amount"].cumsum().round(2)
    return table


if __name__ == "__main__":
    transactions(SEED).to_csv(example.ACCOUNT, index=False, float_format="%.10g")
