"""The standard name of each column, however a vendor spells it and in whichever language."""

# ruff: noqa: RUF001

import re
import unicodedata

_PRICES = ("open", "high", "low", "close")
PRICE_COLUMNS = (*_PRICES, *(f"adj_{name}" for name in _PRICES))
MARKET_COLUMNS = (*PRICE_COLUMNS, "volume", "adj_volume")
EVENT_COLUMNS = ("dividend", "split")  # cash per share, 0 for none; new shares per old, 1 for none
DEFAULT_TARGETS = ("y", "adj_close", "close", "price", "last")  # the first that a table has

# Words that mean something else in English, such as the Portuguese "data" and the Dutch "slot",
# are left out: taking one for a price would be worse than asking.
_OTHER_WORDS = {
    "date": """fecha, datum, handelstag, tarih, дата, 日期, 交易日期, 日付, 日付け, 年月日, 날짜,
        일자""",
    "time": "hora, uhrzeit, zeit, heure, ora, tijd, czas, время, saat, 时间, 時間, 時刻, 시간",
    "open": """opening, opening price, apertura, abrir, abertura, eröffnung, eröffnungskurs,
        erster, ouverture, ouv, openingskoers, otwarcie, kurs otwarcia, открытие, откр, açılış,
        开盘, 开盘价, 開盤, 開盤價, 開市, 始値, 시가""",
    "high": """máximo, máxima, hoch, höchst, höchstkurs, tageshoch, haut, plus haut, massimo, hoog,
        hoogste, najwyższy, kurs maksymalny, максимум, макс, yüksek, en yüksek, 高, 最高, 最高价,
        最高價, 高値, 고가""",
    "low": """mínimo, mínima, tief, tiefst, tiefstkurs, tagestief, plus bas, laag, laagste,
        najniższy, kurs minimalny, минимум, мин, düşük, en düşük, 低, 最低, 最低价, 最低價, 安値,
        저가""",
    "close": """close/last, closing, closing price, cierre, cerrar, precio de cierre, fechamento,
        fechar, fecho, preço de fechamento, schluss, schlusskurs, clôture, fermeture, fermer,
        cours de clôture, chiusura, prezzo di chiusura, slotkoers, zamknięcie, kurs zamknięcia,
        закрытие, закр, цена закрытия, kapanış, kapanış fiyatı, 收盘, 收盘价, 收盤, 收盤價, 收市,
        終値, 종가, prccd""",
    "adj_close": """adjusted, close adj, close adjusted, adj close price, adjusted close price,
        adjusted closing price, cierre ajustado, cierre ajus, fechamento ajustado, fech ajustado,
        adj schluss, adj schlusskurs, bereinigter schlusskurs, clôture ajustée,
        cours de clôture ajusté, chiusura aggiustata, chiusura rettificata, aangepaste slotkoers,
        скорр закрытие, düzeltilmiş kapanış, 复权收盘价, 後復權收盤價, 后复权收盘价, 前复权收盘价,
        經調整收市價, 調整後終値, 終値調整値, 수정 종가""",
    "price": """precio, preço, cotação, kurs, preis, cours, prix, prezzo, koers, prijs, cena, цена,
        fiyat, 价格, 價格, 価格, 株価, 가격, settle, settlement price, nav per share,
        net asset value""",
    "last": """last price, px last, último, último precio, zuletzt, letzter, dernier, laatste,
        ostatnio, şimdi, son, 最新价, 현재가""",
    "volume": """vol, total volume, volumen, volumi, wolumen, объём, hacim, hac, 成交量, 交易量,
        成交股數, 出来高, 거래량""",
    "dividend": """dividends, ex-dividend, div cash, dividend amount, dividendo, dividendos,
        dividende, dividendi, dywidenda, дивиденды, temettü, 分红, 配当, 배당금""",
    "y": "obs value",
    "split": "splits, stock split, stock splits, split ratio, split factor, split coefficient",
    "ticker": """ticker symbol, símbolo, symbole, тикер, sembol, 代码, 股票代码, 证券代码, 股票代號,
        證券代號, 銘柄コード, 証券コード, 종목코드, 티커""",
    "code": "código, codice, kod, код, コード",
    "name": "nombre, nome, nom, naam, nazwa, название, 名称, 股票名称, 銘柄名, 종목명",
    "group": """sector, gics sector, setor, sektor, secteur, settore, сектор, 行业, 業種, 업종""",
}
# What surrounds a name without changing it: "4. close", "Close (USD)", "Close ($)", "收盘价(元)".
_ORNAMENT = re.compile(
    r"^\s*\d[a-z]?\.\s|[(\[](?!adj|log|lag|chg|pct|avg|ret)(in )?([a-z]{3}|[$€£¥₹元円원股手])[)\]]"
)


def _letters(text: str) -> str:
    """Without accents, spaces and punctuation: "Adj. Close" and "adjClose" are one spelling."""
    plain = unicodedata.normalize("NFKD", text.replace("ı", "i"))
    return "".join(filter(str.isalnum, plain))


_SPELLINGS = {
    **{_letters(name): name for name in (*MARKET_COLUMNS, *_OTHER_WORDS, "unique_id")},
    **{f"{name}price": name for name in _PRICES},
    **{f"px{name}": name for name in (*_PRICES, "volume")},
    **{f"adjusted{name}": f"adj_{name}" for name in (*_PRICES, "volume")},
    **{_letters(word): name for name, words in _OTHER_WORDS.items() for word in words.split(",")},
}


def column_name(header: object) -> str:
    """The lower-case name under which a column is known: `Adj Close**` gives `adj_close`."""
    text = unicodedata.normalize("NFKC", str(header)).casefold().replace("%", " pct ")
    known = _SPELLINGS.get(_letters(_ORNAMENT.sub("", text)))
    return known or "_".join(re.findall(r"[^\W_]+", text))
