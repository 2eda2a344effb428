"""The names of the months in the languages whose headers are known."""

import unicodedata

_LANGUAGES = """
january february march april may june july august september october november december
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
januar februar märz april mai juni juli august september oktober november dezember
jänner februar mrz april mai juni juli august september oktober november dezember
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
januari februari maart april mei juni juli augustus september oktober november december
januari februari mrt april mei juni juli augustus september oktober november december
stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
"""  # noqa: RUF001


def _numbers() -> dict[str, int]:
    """Every abbreviation of three letters or more that can mean only one month."""
    meanings: dict[str, set[int]] = {}
    for place, name in enumerate(_LANGUAGES.split()):
        unaccented = "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name)))
        for spelling in (name, unaccented):
            for length in range(3, len(spelling) + 1):
                meanings.setdefault(spelling[:length], set()).add(place % 12 + 1)
    return {spelling: min(months) for spelling, months in meanings.items() if len(months) == 1}


MONTH_NUMBERS = _numbers()
