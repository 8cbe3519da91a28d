"""One invented account, its prices, and how nine brokers would export it."""

import csv
import io

import pandas as pd

import sansregret as sr


def table(text):
    return pd.read_csv(io.StringIO(text), parse_dates=["date"])


HISTORY = table(
    """date,action,symbol,quantity,price,fee,amount
2024-01-02,deposit,,,,,20000
2024-01-02,buy,ALFA,100,61.9,1,-6191
2024-01-03,buy,BRVO,12,394.45,1,-4734.4
2024-01-03,buy,CHLY,90,35.26,1,-3174.4
2024-01-03,buy,CHLY,35,35.04,1,-1227.4
2024-01-31,interest,,,,,9.12
2024-02-20,dividend,ALFA,,,,55
2024-02-27,deposit,,,,,5000
2024-02-29,buy,DLTA,50,111.06,1,-5554
2024-03-15,dividend,CHLY,,,,50
2024-03-15,buy,CHLY,1.25,43.32,1,-55.15
2024-03-29,fee,,,,,-25
2024-04-09,split,BRVO,36,,,
2024-04-23,sell,BRVO,20,102.04,1,2039.8
2024-05-17,dividend,ALFA,,,,55
2024-05-27,sell,ALFA,100,71.55,1,7154
2024-05-30,withdrawal,,,,,-3000
2024-06-11,buy,DLTA,22.5,117.59,1,-2646.78"""
).fillna({"symbol": ""})
# The returns depend only on the closes at the account's events and before its deposits.
CLOSES = table(
    """date,ALFA,BRVO,CHLY,DLTA,INDX,EURUSD
2024-01-02,61.78,405.48,35.23,109.19,198.86,1.0954
2024-01-03,61.63,394.41,35.13,107.94,208.45,1.0953
2024-01-31,57.89,417.91,37.35,111.52,197.03,1.1209
2024-02-13,58.57,403.25,38.51,115.11,199.98,1.114
2024-02-20,61.45,391.44,39.76,114.03,212.78,1.1173
2024-02-26,61.51,407.95,40.27,112.41,218.42,1.1276
2024-02-27,62.97,409.75,40.41,112.04,213.68,1.1179
2024-02-28,63.68,400.03,40.8,112.09,217.21,1.1176
2024-02-29,63.66,395.69,41.03,111.28,216.79,1.117
2024-03-08,58.89,386.88,41.19,108.83,217.73,1.118
2024-03-14,58.97,385.58,42.86,111.6,223.62,1.108
2024-03-15,59.63,392.4,43.32,111.71,226.39,1.1095
2024-03-29,58.8,407.25,44.89,106.12,237.63,1.1055
2024-04-09,61.56,98.45,43.01,108.86,247.1,1.0916
2024-04-23,60.98,102.03,46.14,110.64,229.01,1.0908
2024-05-10,65.96,106.49,47.72,117.69,230.51,1.0722
2024-05-17,68.47,101.54,47.92,118.03,227.4,1.0813
2024-05-27,71.65,106.96,49.07,118.21,224.37,1.076
2024-05-30,70.15,110.59,50.37,118.79,227.34,1.0829
2024-06-10,74.76,113.84,48.39,113.54,225.54,1.0756
2024-06-11,75.34,113.23,49.31,117.77,223.35,1.0712
2024-07-01,69.69,117.37,52.26,118.61,248.1,1.0597"""
).set_index("date")
RATES = CLOSES.pop("EURUSD").to_frame()
ISINS = {name: f"XX000000000{k}" for k, name in enumerate(CLOSES, 1)}
DIVIDENDS, SPLITS = 0 * CLOSES, 0 * CLOSES + 1
DIVIDENDS.loc[pd.to_datetime(["2024-02-13", "2024-05-10"]), "ALFA"] = 0.55
DIVIDENDS.loc["2024-03-08", "CHLY"] = 0.4
SPLITS.loc["2024-04-09", "BRVO"] = 4

WITH_CASH = 26238.20, 22000.00, 0.18085095, 0.40899307
TRADES_ALONE = 18483.41, 14229.33, 0.24472970, 0.56402617
IN_EUROS = 17442.12, 12821.83, 0.28562639, 0.68931791


def figures(result):
    money = result.money
    sums, rates = (money.value, money.net_deposits), (money.time_weighted, money.money_weighted)
    return *(round(each, 2) for each in sums), *(round(each, 8) for each in rates)


def long_prices(closes=CLOSES, dividends=DIVIDENDS, splits=SPLITS):
    columns = {"close": closes, "dividends": dividends, "splits": splits}
    frame = pd.DataFrame({name: each.stack() for name, each in columns.items()})
    return frame.rename_axis(["date", "ticker"]).reset_index().dropna(subset="close")


def quoted_prices():
    return long_prices().assign(isin=lambda rows: rows["ticker"].map(ISINS), currency="USD")


def yahoo_prices():
    """As with auto_adjust=False and actions=True: divided by later splits."""
    later = SPLITS[::-1].cumprod()[::-1] / SPLITS
    closes, dividends = CLOSES / later, DIVIDENDS / later
    kept = (1 - dividends / closes.shift()).fillna(1)
    fields = {"Adj Close": closes * kept[::-1].cumprod()[::-1] / kept, "Close": closes}
    fields |= {"Dividends": dividends, "Stock Splits": SPLITS.where(SPLITS != 1, 0)}
    return pd.concat(fields, axis=1, names=["Price", "Ticker"]).rename_axis("Date")


MARKET = sr.Market.from_prices(quoted_prices())


def _headings(line):
    return line.split(",")


def _words(text):
    kinds = "buy", "sell", "dividend", "interest", "fee", "deposit", "withdrawal", "split"
    return dict(zip(kinds, text.split("|"), strict=True))


def _plain(number):
    return "" if pd.isna(number) else f"{number:.10g}"


def _dollars(number, below_zero="-{}"):
    if pd.isna(number):
        return ""
    return (below_zero if number < 0 else "{}").format(f"${abs(number):,.2f}")


def _signed(row):
    return -row.quantity if row.action == "sell" else row.quantity


def plain(rows):
    yield list(HISTORY)
    for row in rows:
        yield f"{row.date:%Y-%m-%d}", row.action, row.symbol, *map(_plain, row[4:])


def schwab(rows):
    words = _words(
        "Buy|Sell|Cash Dividend|Credit Interest|Advisor Fee|MoneyLink Transfer|Wire Sent"
        "|Stock Split"
    )
    yield ["Date", "Action", "Symbol", "Description", "Quantity", "Price", "Fees & Comm", "Amount"]
    for row in rows[::-1]:
        date = f"{row.date:%m/%d/%Y}"
        if row.action == "split":
            date = f"{row.date + pd.Timedelta(days=1):%m/%d/%Y} as of {date}"
        money = map(_dollars, (row.price, row.fee, row.amount))
        yield date, words[row.action], row.symbol, "A NAME", _plain(row.quantity), *money
    yield (
        "Transactions Total",
        *[""] * 6,
        _dollars(sum(row.amount for row in rows if pd.notna(row.amount))),
    )


def fidelity(rows):
    words = _words(
        "YOU BOUGHT|YOU SOLD|DIVIDEND RECEIVED|INTEREST EARNED|FEE CHARGED|DIRECT DEPOSIT ACH"
        "|Check Paid # 101|DISTRIBUTION"
    )
    yield from ([], [])
    yield _headings(
        "Run Date,Account,Account Number,Action,Symbol,Description,Type,Price ($),Quantity"
        ",Commission ($),Fees ($),Amount ($),Settlement Date"
    )
    for row in rows[::-1]:
        split = row.action == "split"
        yield (
            *(f"{row.date:%m/%d/%Y}", "Brokerage", "Z87654321"),
            f" {words[row.action]} {row.symbol} (Cash)",
            *(row.symbol or " ", "No Description", "Shares" if split else "Cash"),
            *map(_plain, (row.price, _signed(row), row.fee, None, 3544.2 if split else row.amount)),
            "",
        )
    yield from ([], ["For information only, and no offer."], ["Date downloaded 07/02/2024 3:00 pm"])


def vanguard(rows):
    words = _words("Buy|Sell|Dividend|Interest|Fee|Funds Received|Withdrawal|Stock split")
    yield _headings("Account Number,Investment Name,Symbol,Shares,Share Price,Total Value,")
    for name, shares in ("BRVO", 28), ("CHLY", 126.25), ("DLTA", 72.5), ("VMFXX", 7754.79):
        price = CLOSES.iloc[-1].get(name, 1)
        yield "87654321", f"{name} FUND", name, shares, price, round(shares * price, 2), ""
    yield from ([], [], [])
    yield _headings(
        "Account Number,Trade Date,Settlement Date,Transaction Type,Investment Name,Symbol,Shares"
        ",Share Price,Commissions and Fees,Net Amount,"
    )
    for row in rows[::-1]:
        numbers = (_plain(x) or "0.0" for x in (_signed(row), row.price, row.fee, row.amount))
        date, name = f"{row.date:%m/%d/%Y}", row.symbol or "CASH"
        yield "87654321", date, date, words[row.action], name, row.symbol, *numbers, ""


def robinhood(rows):
    words = _words("Buy|Sell|CDIV|INT|GOLD|ACH|ACH|SPL")
    yield _headings(
        "Activity Date,Settle Date,Instrument,Description,Trans Code,Quantity,Price,Amount"
    )
    for row in rows[::-1]:
        date = f"{row.date.month}/{row.date.day}/{row.date.year}"
        numbers = _plain(row.quantity), _dollars(row.price), _dollars(row.amount, "({})")
        yield date, date, row.symbol, "A name\nCUSIP: 000000000", words[row.action], *numbers
    yield *[""] * 8, "The data provided is for informational purposes only."


def trading212(rows):
    words = _words(
        "Market buy|Limit sell|Dividend (Ordinary)|Interest on cash|New card cost|Deposit"
        "|Withdrawal|Stock split open"
    )
    yield _headings(
        "Action,Time,ISIN,Ticker,Name,No. of shares,Price / share,Currency (Price / share)"
        ",Exchange rate,Total,Currency (Total)"
    )
    for row in rows:
        names = f"{row.date:%Y-%m-%d} 15:00:03.613", ISINS.get(row.symbol, ""), row.symbol, ""
        if row.action == "split":
            yield "Stock split close", *names, row.quantity / 3, 393.8, "USD", 1, 4725.6, "USD"
            yield "Stock split open", *names, row.quantity * 4 / 3, 98.45, "USD", 1, 4725.6, "USD"
            continue
        shares, price = (100, 0.55) if row.action == "dividend" else (row.quantity, row.price)
        total = abs(row.amount) if row.action == "buy" else row.amount
        yield words[row.action], *names, _plain(shares), _plain(price), "USD", 1, total, "USD"


def revolut(rows):
    words = _words(
        "BUY - MARKET|SELL - LIMIT|DIVIDEND|DIVIDEND|CUSTODY FEE|CASH TOP-UP|CASH WITHDRAWAL"
        "|STOCK SPLIT"
    )
    yield _headings("Date,Ticker,Type,Quantity,Price per share,Total Amount,Currency,FX Rate")
    for row in rows:
        total = _dollars(abs(row.amount) if row.action == "buy" else row.amount) or "$0"
        numbers = _plain(row.quantity), _dollars(row.price), total
        yield (
            f"{row.date:%Y-%m-%d}T15:00:10.514Z",
            row.symbol,
            words[row.action],
            *numbers,
            "USD",
            1,
        )


def ibkr(rows):
    yield _headings(
        "Buy/Sell,TradeDate,ISIN,Quantity,TradePrice,TradeMoney,CurrencyPrimary,IBCommission"
        ",IBCommissionCurrency"
    )
    for row in rows:
        if row.action in ("buy", "sell"):
            numbers = map(_plain, (_signed(row), row.price, -row.amount - row.fee))
            when = f"{row.date:%Y%m%d}"
            yield row.action.upper(), when, ISINS[row.symbol], *numbers, "USD", -row.fee, "USD"


def degiro(rows):
    yield _headings(
        "Datum,Tijd,Product,ISIN,Beurs,Aantal,Koers,,Lokale waarde,,AutoFX Kosten"
        ",Transactiekosten en/of kosten van derden EUR,Totaal EUR,Order ID,"
    )
    for row in rows[::-1]:
        if row.action in ("buy", "sell"):
            rate = RATES.at[row.date, "EURUSD"]
            numbers = _signed(row), row.price, row.amount, -row.fee / rate, row.amount / rate
            shares, price, local, fee, total = (f"{x:.2f}".replace(".", ",") for x in numbers)
            names = f"{row.date:%d-%m-%Y}", "15:50", f"{row.symbol} CORP", ISINS[row.symbol], "NDQ"
            yield *names, shares, price, "USD", local, "USD", "0,00", fee, total, "order"


BROKERS = plain, schwab, fidelity, vanguard, robinhood, trading212, revolut, ibkr, degiro


def export(broker, path, history=HISTORY, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(broker(list(history.itertuples())))
    return path
