"""The names of the months, in lower case and without accents."""

_NAMES = (
    "january jan januar janvier janv enero ene gennaio",
    "february feb februar fevrier fevr febrero febbraio",
    "march mar marz maerz mrz mars marzo",
    "april apr avril avr abril abr aprile",
    "may mai mayo maggio",
    "june jun juni juin junio giugno",
    "july jul juli juillet juil julio luglio",
    "august aug aout agosto",
    "september sep sept septembre septiembre settembre",
    "october oct okt oktober octobre octubre ottobre",
    "november nov novembre noviembre",
    "december dec dez dezember decembre diciembre dic dicembre",
)
ENGLISH_MONTHS = tuple(names.split()[0] for names in _NAMES)
MONTH_NUMBERS = {name: number for number, names in enumerate(_NAMES, 1) for name in names.split()}
"""English, German, French, Spanish and Italian, with their short forms."""
