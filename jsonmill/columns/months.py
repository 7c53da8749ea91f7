"""The names of months in other languages than English."""

import re

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LANGUAGES = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)
_ENGLISH = {
    name[:length]: month
    for language in _LANGUAGES
    for name, month in zip(language.split(), MONTHS)
    for length in (3, 4, None)
    if name[:length] != "jui"  # It starts two French months.
} | {"mrz": "mar", "mrt": "mar"}
_DATE = re.compile(r"([0-9][0-9]?)(?:er|\.)?[ -](?:de )?([^\W\d_]{3,10})\.?[ -](?:de )?(?=[0-9])")


def in_english(text: str) -> str:
    """A string that starts with a day, a month and a year, with that month in English.

    >>> in_english("3 de enero de 2024"), in_english("1. März 2024 10:00")
    ('3-jan-2024', '1-mar-2024 10:00')
    """
    if (found := _DATE.match(text)) and (month := _ENGLISH.get(found[2].lower())):
        return f"{found[1]}-{month}-{text[found.end() :]}"
    return text
