"""Texts that are nearly right: built by a grammar, and then sometimes damaged."""

from hypothesis import strategies as st

ODD = [
    *" \t\n\r\0\x1b\x85\xa0\u2028\u200b\ufeff\"'\\/*,-:;#%@$.=?&[]{}<>|_`+09aLİß²٣＠℀🙂",
    *("", "${X}", "{{x}}", "://", "..", "**", "-1", "1e999", "nan", "inf", "9" * 20),
]
_LONGEST_REPETITION = 40_000


def one_of(*options):
    """Each option is a strategy or a plain value, and all are equally likely."""
    strategies = [
        each if isinstance(each, st.SearchStrategy) else st.just(each) for each in options
    ]
    return st.sampled_from(strategies).flatmap(lambda chosen: chosen)


def mostly(usual, rare, odds=6):
    return one_of(*[usual] * odds, rare)


def spelt(template, *parts):
    return st.builds(template.format, *parts)


def joined(separator, part, least, most):
    return st.lists(part, min_size=least, max_size=most).map(separator.join)


@st.composite
def damaged(draw, texts):
    """With a stretch replaced, cut off or repeated. Long repetitions find slow patterns."""
    text = draw(texts)
    for harm in draw(st.lists(st.sampled_from("iiirrrcpp"), min_size=1, max_size=3)):
        start = draw(st.sampled_from(range(len(text) + 1)))
        end = start + draw(st.sampled_from([1, 1, 2, 3, 8]))
        if harm in "ir":
            text = text[:start] + draw(st.sampled_from(ODD)) + text[start if harm == "i" else end :]
        elif harm == "c":
            text = text[:start]
        elif (stretch := text[start:end]) and len(text) < _LONGEST_REPETITION:
            length = draw(st.sampled_from([16, 300, 5000, _LONGEST_REPETITION]))
            text = text[:start] + stretch * (length // len(stretch)) + text[end:]
    return text


def roughly(texts, odds=3):
    return mostly(texts, damaged(texts), odds)


def _cron_field(low, high, names=(), specials=()):
    value = st.sampled_from([*range(low, high + 1), low, high, f"0{low}", *names])
    span = st.lists(st.integers(low, high), min_size=2, max_size=2).map(sorted)
    span = mostly(span.map("{0[0]}-{0[1]}".format), spelt("{}-{}", value, value))
    step = mostly(st.integers(1, high), st.sampled_from([0, high + 1, 90]))
    stepped = spelt("{}/{}", one_of("*", span, value), step)
    term = one_of(value.map(str), value.map(str), span, stepped, *specials)
    return one_of("*", term, joined(",", term, 1, 3))


_WEEKDAYS = ("sun", "MON", "tues", "Friday", "sat")
_NTH_WEEKDAY = spelt("{}#{}", st.sampled_from([*range(8), *_WEEKDAYS]), st.integers(1, 5))
CRON = mostly(
    spelt(
        "{} {} {} {} {}",
        _cron_field(0, 59),
        _cron_field(0, 23),
        _cron_field(1, 31, specials=["L"]),
        _cron_field(1, 12, ("jan", "FEB", "sept", "December")),
        _cron_field(0, 7, _WEEKDAYS, [_NTH_WEEKDAY, spelt("L{}", st.integers(0, 7))]),
    ),
    st.sampled_from(["@daily", "@Hourly", "@reboot", "@yearly", "0 0 29 2 *", "0 0 8 * * *"]),
)

_AMOUNT = one_of(st.integers(0, 100), st.integers(0, 10**6), st.decimals(0, 100, places=3))
UNIT_SECONDS = {"s": 1, "secs": 1, "m": 60, "Minutes": 60, "h": 3600, "hr": 3600}
UNIT_SECONDS |= {"d": 86400, "day": 86400, "w": 604800}
AMOUNTS = st.lists(
    st.tuples(_AMOUNT, st.sampled_from(["", " "]), st.sampled_from(list(UNIT_SECONDS))),
    min_size=1,
    max_size=4,
)


def duration_of(amounts):
    return "".join(f"{number}{gap}{unit}{gap}" for number, gap, unit in amounts)


DURATION = AMOUNTS.map(duration_of)
INSTANT = spelt(
    "{}-{}{}{}",
    st.sampled_from(["2031", "2040", "2999", "2020", "1970", "1969", "0001", "9999"]),
    st.sampled_from(["01-01", "02-28", "02-29", "03-30", "10-26", "12-31", "W05-3"]),
    st.sampled_from(["T00:00", " 02:30", "T23:59:59.999", "t08:30:15", "T24:00", ""]),
    st.sampled_from(["", "Z", "+09:00", "-23:59", "+23:59", "+05:45:30"]),
)
ZONE = st.sampled_from(
    [
        *("UTC", "Europe/Berlin", "America/Santiago", "America/Nuuk", "Africa/Casablanca"),
        *("Australia/Lord_Howe", "Pacific/Apia", "Pacific/Kiritimati", "Antarctica/Troll"),
    ]
)
