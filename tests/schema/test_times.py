"""Times in many spellings."""

import math
from datetime import UTC, datetime

import pytest

from jsonmill.columns.times import as_times, parse_times

MOMENT = datetime(2024, 3, 15, 16, 4, 5, tzinfo=UTC).timestamp()
MIDNIGHT = datetime(2024, 3, 15, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("seconds", "texts"),
    [
        (
            MOMENT,
            """2024-03-15t16:04:05z | 2024-03-15 16:04:05 UTC | 2024-03-15 17:04:05 +0100 CET
            | 2024/03/15 16:04:05 | 3/15/24 4:04:05 PM | 15/03/2024, 16:04:05 | 15.3.2024 16:04:05
            | [15/Mar/2024:09:04:05 -0700] | Fri, 15 Mar 2024 11:04:05 EST | 20240315T160405Z
            | Fri Mar 15 16:04:05 2024 | Fri Mar 15 16:04:05 +0000 2024 | 2024:03:15 16:04:05
            | Fri Mar 15 2024 17:04:05 GMT+0100 (Central European Time) | 2024-03-15-16.04.05.000
            | March 15th, 2024 at 4:04:05\u202fp.m. | 2024-03-15T17:04:05+01:00[Europe/Paris]
            | /Date(1710518645000)/ | 2024年3月15日 21:34:05+5:30""",
        ),
        (MOMENT + 0.25, "2024/03/15 16:04:05.25 | 15-Mar-2024 16:04:05,250 GMT"),
        (MIDNIGHT, "15-MAR-24 | Friday, March 15, 2024 | 15 March 2024 | 15.03.24 | 2024.3.15"),
        (MIDNIGHT, "2024-03-14T23:59:60Z | 3/15/2024 12:00 AM | 2024-3-15"),
        (3723, "01:02:03 | 1:02:03 am"),
    ],
)
def test_spellings_of_one_time(seconds, texts):
    texts = [text.strip() for text in texts.split("|")]
    assert dict(zip(texts, parse_times(texts).tolist())) == dict.fromkeys(texts, seconds)
    assert [parse_times([text])[0] for text in texts] == [seconds] * len(texts)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-02-30", "31/04/2024", "2024-01-02T25:00", "2024/01/02 10:00 XYZ", "1.2.3"),
        *("1.2.24", "10.1.2.3", "01/02/2024", "may 5 be", "marker 12", "2024-13", "13:00 pm"),
        *("\ud83d 10:00", "see 10:00"),
    ],
    ids=ascii,
)
def test_what_is_no_time_or_could_be_two_is_not_read(text):
    assert math.isnan(parse_times([text])[0])


def test_times_sort_whatever_their_spelling():
    values = ["01/02/2024", "13/02/2024", "2024-02-14", 1708000000, "1708000000001", 20240216]
    assert as_times(values).argsort().tolist() == list(range(6))
    assert as_times([5, 2e11, 3e10]).tolist() == [5, 2e11, 3e10]
