"""Exports in JSON and XML give what their CSV gives."""
# ruff: noqa: E501

import json

import pandas as pd
import pytest

import sansregret as sr

FLEX = """\
<?xml version="1.0"?>
<FlexQueryResponse><FlexStatements>
<FlexStatement accountId="U7654321">
<Trades>
<Order currency="USD" symbol="ALFA" tradeDate="20240116" quantity="10" tradePrice="50" proceeds="-500" ibCommission="-1" buySell="BUY"/>
<Trade currency="USD" symbol="ALFA" tradeDate="20240116" quantity="10" tradePrice="50" proceeds="-500" ibCommission="-1" buySell="BUY"/>
</Trades>
<CashTransactions>
<CashTransaction currency="USD" symbol="" settleDate="20240115" type="Deposits/Withdrawals" amount="1000"/>
<CashTransaction currency="USD" symbol="ALFA" settleDate="20240122" type="Dividends" amount="20"/>
</CashTransactions>
<OpenPositions>
<OpenPosition currency="USD" symbol="ALFA" reportDate="20240131" position="10" markPrice="50"/>
</OpenPositions>
<ConversionRates><ConversionRate reportDate="20240116" fromCurrency="CHF" toCurrency="USD" rate="1.1"/></ConversionRates>
</FlexStatement>
</FlexStatements></FlexQueryResponse>
"""
MARKET = sr.Market.from_prices(
    pd.DataFrame({"ALFA": 50.0}, pd.bdate_range("2024-01-02", "2024-01-31"))
)


@pytest.mark.parametrize("text", [FLEX, FLEX.replace("\n", "")])
def test_a_flex_query_in_xml_is_booked_and_checked(write, text):
    result = sr.audit(write(text, "flex/query.xml").parent, MARKET)
    assert (result.money.net_deposits, result.money.value, result.money.fees) == (1000, 1019, 1)
    assert [(check.what, check.agrees) for check in result.checks] == [("positions", True)]


def test_a_question_names_the_line_of_the_xml(write):
    with pytest.raises(sr.OpenQuestions, match="line 10: the action 'Oddity'"):
        sr.read_account(write(FLEX.replace("Dividends", "Oddity"), "query.xml"))


def test_schwabs_json_gives_what_its_csv_gives(write):
    headings = ["Date", "Action", "Symbol", "Quantity", "Price", "Fees & Comm", "Amount"]
    rows = [
        ["01/16/2024", "Buy", "ALFA", "1,000", "$5.00", "$1.00", "-$5,001.00"],
        ["01/15/2024", "MoneyLink Transfer", "", "", "", "", "$6,000.00"],
    ]
    table = pd.DataFrame(rows, columns=headings)
    content = {"FromDate": "01/01/2024", "BrokerageTransactions": table.to_dict("records")}
    account = sr.read_account(write(json.dumps(content), "Ira_XXX765_1.json"))
    assert account.transactions.equals(
        sr.read_account(write(table.to_csv(index=False))).transactions
    )
    assert "765" not in " ".join(account.notes)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", FLEX[:600], "cannot be read as XML"),
        ("a.xml", '<?xml version="1.0"?><Trade amount="1"/>', "is an XML file"),
        ("a.json", '{"rows": [{"a": 1', "cannot be read as JSON"),
        ("a.json", '{"buys": [{"a": 1}], "sales": [{"a": 2}]}', "is a JSON file"),
        ("a.json", '[{"date": "2024-01-02", "details": [{"shares": 1}]}]', "is a JSON file"),
    ],
)
def test_what_is_cut_short_or_of_another_shape_is_refused(write, name, text, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.read_account(write(text, name))


def test_a_folder_gives_its_flex_queries_beside_its_csv_but_no_other_json(write):
    write(FLEX, "all/query.xml")
    write('{"value": [1]}', "all/audit.json")
    write('{"BrokerageTransactions": []}', "all/quiet.json")
    write("<FlexQueryResponse><FlexStatement/></FlexQueryResponse>", "all/quiet.xml")
    path = write("date,action,amount\n2024-01-17,deposit,500", "all/other.csv")
    assert sr.audit(path.parent, MARKET).money.net_deposits == 1500


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ('<OptionEAE transactionType="Cash Settlement" proceeds="900"/>', "Add Statement of Funds"),
        ('<Transfer symbol="ALFA" quantity="5"/>', "rows of Transfer lack a field"),
    ],
)
def test_what_a_query_moves_but_cannot_be_booked_is_not_passed_over(write, element, cause):
    with pytest.raises(sr.InputError, match=cause):
        sr.read_account(write(FLEX.replace("</Trades>", f"</Trades>\n{element}"), "query.xml"))
