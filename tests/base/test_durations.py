import pytest

from policyengine.base.durations import SECOND, parse_duration


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [
        ("0", 0),
        ("-0", 0),
        ("+1h30m", 5400 * SECOND),
        ("-1.05s", -1_050_000_000),
        (".5ms1.\u03bcs", 501_000),
        ("0.9ns0.9ns", 0),
        pytest.param("0" * 5000 + "1." + "0" * 5000 + "s", SECOND, id="long"),
    ],
)
def test_what_go_reads(text, nanoseconds):
    assert parse_duration(text) == nanoseconds


@pytest.mark.parametrize("text", ["", "1", "00", "s", ".s", "1d", "1 s", "--1s", "00s" * 60 + "x"])
def test_what_it_does_not(text):
    assert parse_duration(text) is None
