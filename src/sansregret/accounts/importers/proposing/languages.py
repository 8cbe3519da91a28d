"""What headings and actions usually mean, in the usual languages. It serves only proposals.

Patterns see text in lower case, without accents, and with a space for each run of other marks.
"""

import re
import unicodedata
from functools import lru_cache

# The first that fits decides, so the particular stand before the general.
_HEADINGS = (
    ("symbol", r"^(symbol|ticker) (id|cusip|isin)$"),
    ("isin", r"\b(isin|cusip)\b"),
    ("other", r"股[东東]"),  # one account has a shareholder's code at each exchange
    ("account", r"^(account|acct|konto|depot?|portfolio|portefeuille|cuenta|conto|compte)"
     r"( ?(no|nr|number|nummer|id|name))?$|^client id$|[账帳帐][号號户戶]$|口座番号|계좌번호"),
    ("symbol", r"^base (currency|asset)"),
    ("shares", r"^base amount"),
    ("other", r"\b(id|ref|reference|bps|percent\w*|pct|code postal)\b|exchange rate|\bfx rate|"
     r"conversion rate|wechselkurs|devisenkurs|wisselkoers|valutakurs|v[ae]\w+lingskurs|"
     r"taux de change|t[ai]\w+ de cambio|tasso di cambio|\b(un)?reali[sz]ed|\bp l\b|\bpnl\b|"
     r"profit|\bgain|result|cost basis|accrued|\w (no|number)$|valuta koers|(currency|fee) rate|"
     r"^(current|last) price|time ?zone|編號|编号|序号|損益|盈亏"),
    ("price_currency", r"(price|instrument|asset|stock|security|local|trade) (currency|ccy)|"
     r"currency (of )?(price|instrument)|instrumentvaluta|devise du prix|kurs ?wahrung"),
    ("fee_currency", r"(fee|commission|brokerage) (currency|ccy|coin|asset)"),
    ("other", r"^currency .*(tax|fee|duty|charge)"),
    ("currency", r"currenc|\bccy\b|\bcurr?\b|wahrung|^valuta\b(?! ?dat)|transaktionsvaluta|"
     r"\bdevise\b|divisa|moneda|moeda|waluta|valuutta|^mena$|валюта|para birimi|币种|幣別|"
     r"通貨|통화"),
    ("settlement", r"settle|value date|valutadatum|wertstellung|date de (valeur|reglement)|"
     r"data val|fecha valor|likviddag|expir|ex date|vyporadani|交收日|交割日|受渡日"),
    ("date", r"date|datum|^data\b|fecha|dag\b|tag\b|paiva|^time\b|timestamp| time\b|^when$|"
     r"^day$|executed|created|^czas|^cas\b|дата|tarih|日期|約定日|取引日|일자"),
    ("share_balance", r"totalt antal|(share|unit|quantity) balance|kokonaismaara|^bestand$|"
     r"(股份|股票|证券)余额"),
    ("cash_balance", r"balance|saldo|solde|zustatek|kontostand|余额"),
    ("amount", r"\b(total|amount|value)\b.*\b(incl\w*|ex|excl\w*|after|before|net of)\b"),
    ("fee", r"^(brokerage|commission)"),
    ("tax", r"\btax(es)?\b|stamp|withh|steuer|belasting|\bimpots?\b|impuesto|impost|\btasse\b|"
     r"skatt|podatek|\bdan\b|\bgst\b|\bvat\b|\bstt\b|retencion|ritenut|налог|vergi|税|稅|세금"),
    ("fee", r"\bfees?\b|commission|\bcomm\b|brokerage|charges?\b|^costs$|gebuhr|provision|kosten|"
     r"frais|courtage|kurtas|kurtage|comision|comiss|spese|avgift|prowizja|poplat|kulut|"
     r"комисси|komisyon|[费費]|佣金|手数料|수수료"),
    ("price", r"price|^kurs\b|koers|\bcours\b|\bprix\b|precio|prezzo|\bpreco|^cena\b|kurssi|"
     r"\bpreis|unit cost|per share|\bnav\b|^rate$|quotazione|cotizacion|ausfuhrungskurs|"
     r"цена|fiyat|[价価價]|단가"),
    ("debit", r"^(debit|paid out|money out|soll|belastung)\b|^payments?( \w{3})?$"),
    ("credit", r"^(credit|paid in|money in|haben|gutschrift)\b|^receipts?( \w{3})?$"),
    ("shares", r"quantit|\bqty\b|shares|\bunits?\b|stuck|anzahl|nominal|menge|aantal|antall?\b|"
     r"cantidad|titulos|quantidade|liczba|ilosc|pocet|\bkusy\b|maara|volume|^filled$|^size$|"
     r"^parts$|^nombre de|^qte$|participaciones|количество|\badet\b|数量|股數|수량"),
    ("amount", r"amount|total|value|proceeds|consideration|\bnet\b|gross|cash ?flow|\bcost\b|"
     r"betrag|\bwert\b|summe|umsatz|bedrag|waarde|totaal|montant|importe?\b|importo|valore?\b|"
     r"controvalore|belopp|belo?b|belop|summa|kwota|wartosc|castka|hodnota|celk|^sum$|"
     r"сумма|tutar|金[额額]|代金|금액"),
    ("asset_class", r"(asset|security|instrument|product) (class|type|category)|classe d act"),
    ("status", r"status|\bstate\b|statut|estado|stato"),
    ("symbol", r"symbol|^symb?$|ticker|simbolo|\bcode\b|\bepic\b|\bscrip|"
     r"^(asset|stock|instrument|coin)$|investmentcode|\bwkn\b|тикер|sembol|代[码碼號]|コート|ティッカー|종목코드"),
    ("action", r"action|\btyp|type\b|\bside\b|buy ?sell|^b s$|direction|activity|event|operation|"
     r"operazione|operacion|vorgang|\bart\b|buchungsart|\btipo\b|mutatie|\bsens\b|\bway\b|"
     r"category|\bkind\b|rodzaj|\bsmer\b|tapahtuma|transa[ck]tion|\bвид\b|операци|"
     r"\btipi\b|操作|买卖|買賣|売買|类别|구분"),
    ("name", r"name|securit|investment|produ[kic]?t|prodott|instrument|\bfund|wertpapier|\bnaam\b|"
     r"bezeichnung|\bnom\b|nombre|titolo|\btitre\b|\btitle\b|vardepapper|nazev|nazwa|company|"
     r"наименование|证券名称|銘柄|股名|종목명"),
    ("text", r"descri|detail|comment|note|memo|text|omschrijving|libelle|concepto|popis|opis"),
)  # fmt: skip
_ACTIONS = (
    ("option", r"\b(to (open|close)|bto|btc|sto|stc|expir\w+|assign\w+|exercis\w+)\b"),
    ("cover", r"\bcover\b|^bc$|^close short$"),
    ("short", r"\b(sell|sold) short|\bshort( sale| sell)?$|^ss$"),
    ("lent", r"^(loan|recall)$"),
    ("staked", r"^(un)?stake$"),
    ("sweep", r"\bsweep|(cash alternatives|money market) (purchase|redemption)|"
     r"^cash (out for buy|in from sell)"),
    ("tax", r"\btax(es?)?\b|withh|\bwht\b|^nrt$|nra\b|steuer|belasting|\bimpots?\b|retenue|"
     r"retencion|\bimpost[aoe]|\brit(enut[ae])?\b|\bbollo\b|skatt?\b|podatek|\bdan\b|vero\b|"
     r"impuesto|stamp duty|\bsdrt\b|налог|税|稅"),
    ("fee", r"\bfees?\b|commission|\bcharges?\b|gebuhr|entgelt|kosten|tarieven|\bfrais\b|comision|"
     r"comiss|\bspese\b|avgift|gebyr|oplata|prowizja|poplat|palkkio|custody|\bcosts?\b|"
     r"\bcust[oe]s?\b|\bcostes\b|costi di|maksu\b|kostnad|комисси"),
    ("buy", r"sell cancel|cancel\w* sell"),
    ("sell", r"buy cancel|cancel\w* buy"),
    ("buy", r"^(you )?(bought|buy)\b|^open (position|long)|^(b|purchase) \d"),
    ("sell", r"^(you )?(sold|sell)\b|^position closed|^close long|^(s|sale) \d"),
    ("split_close", r"split.*\b(close|removal)\b"),
    ("reinvest", r"reinvest|\bdrip\b|\brei\b|wiederanlage|herbeleg|staking"),
    ("reorganisation", r"split|fractionnement|frazionamento|regroupement|consolidation|"
     r"stock div|bonus (issue|share)"),
    ("dividend", r"dividen|\bdiv(roc|cg[ls]|txex)?\b|\bcdiv\b|distribution|cap(ital)? gain|"
     r"ausschuttung|(?<!ub)(?<!v)ertrag|"
     r"utdelning|udbytte|utbytte|osinko|dywidend|coupon|kupon|cedola|provent|"
     r"return of capital|remboursement de capital|kapitalruckzahlung|rendimento|дивиденд|купон|"
     r"temettu|红利|股息|股利|配当|分配金|배당"),
    ("margin", r"(debit|margin) interest|sollzins|\bint(eressi)? passivi|interets debiteurs"),
    ("interest", r"interest|\bint\b|zins|rente\b|interet|interes|juros|ranta|korko|odsetki|urok|"
     r"lending|utlan|利息"),
    ("merger", r"merger|spin ?off|name change|acquisition|takeover|fusion|\bin lieu\b|reorg|"
     r"full redemption|kapitalmassnahme|\bemis[sj]+i?on\b|\bin[nd]?los|"
     r"\btill?d(el|\b)|sletting|\blikvid\b"),
    ("exchange", r"\bfx\w?\b|forex|currency (conv|exch)|wahrungs|cambio|devisen|vaxling|"
     r"\bde change\b|de divisa|valuta (cred|deb)|veksling"),
    ("sell", r"\b(sell|sold|sale|sld|redemption|redeem|switch out)\b|^[sv]$|verkauf|verkoop|"
     r"\bvente\b|\bvend|\bventa\b|\bsal[jgt]\b|solgt|myynti|sprzeda|prodej|reembolso|resgate|"
     r"\brachat\b|продажа|\bsat[iı]s\b|[卖賣売]|매도"),
    ("buy", r"\b(buy|bought|bot|purchase|savings plan|switch in)\b|^b$|kauf|koop|\bachat\b|"
     r"acquist|compra(?!ven)|\bk(j?o|o)[pb]t?\b|\bosto\b|kupno|zakup|nakup|sparplan|souscription|"
     r"suscripcion|покупка|\bal[iı]s\b|[买買]|매수"),
    ("withdrawal", r"withdr|\bwdl\b|removal|disburs|auszahlung|entnahme|opname|onttrekking|"
     r"terugstorting|retrait|retirad|retiro|prelievo|levantamento|\buttag\b|\buttak\b|nosto|"
     r"^utbetal\w*$|wyplata|vyber|transfer out|^sen[dt]\b|вывод|证券转银行|出金|출금"),
    ("deposit", r"deposit|\bdep\b|contribut|top ?up|funding|einzahlung|einlage|storting|\bdepot\b|"
     r"versement|cotisation|ingreso|versamento|conferimento|insattning|innskudd|indbetal|talletus|"
     r"wplata|vklad|transfer in|^received?\b|пополнение|银行转证券|入金|입금"),
    ("transfer", r"transfer|\bach\b|\bwire\b|\beft\b|journal|uberweisung|virement|bonifico|"
     r"overboeking|traspaso|ubertrag|overfor"),
    ("ignore", r"reali[sz]ed|change in market value|statement"),
)  # fmt: skip
FUNDING = re.compile("funding", re.IGNORECASE)
"""How the word begins for what an open position in a perpetual future costs."""
NOT_EXECUTED = (
    "cancel|reject|fail|pending|expired|declin|storn|annul|abgelehnt|gestrichen|abgelaufen|queued|"
    "rechaz|^open$|^working$"
)
"""The words for the status of an order that did not trade."""


@lru_cache(4096)
def role_of(heading: str) -> str:
    """The usual role of a heading, or "". Settlement, status, text and other are mere hints.

    >>> role_of("Stückzahl"), role_of("NetAmount"), role_of("Order ID")
    ('shares', 'amount', 'other')
    """
    return _first_fit(_HEADINGS, re.sub("(?<=[a-z])(?=[A-Z])", " ", heading))


@lru_cache(4096)
def meaning_of(words: str) -> str:
    """The usual meaning of an action's words, or "".

    >>> meaning_of("Verkauf"), meaning_of("Impôts sur dividende"), meaning_of("Frobnicate")
    ('sell', 'tax', '')
    >>> meaning_of("Ertrag"), meaning_of("Übertrag"), meaning_of("Vertrag")
    ('dividend', 'transfer', '')
    """
    return _first_fit(_ACTIONS, words)


def names_a_fee(description: str) -> bool:
    """In free text, words such as custody and cost are no sign of one.

    >>> names_a_fee("Depotgebühr inkl. Steuer"), names_a_fee("To your custody account")
    (True, False)
    """
    text = re.sub(r"custody|\bcosts?\b", "", simplified(description))
    return bool(re.search(dict(_ACTIONS)["fee"], text))


def simplified(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().translate(str.maketrans("øł", "ol")))
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    # Korean syllables have come apart too.
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFC", bare)).strip()


def _first_fit(patterns: tuple[tuple[str, str], ...], text: str) -> str:
    simple = simplified(text)
    return next((name for name, pattern in patterns if re.search(pattern, simple)), "")
