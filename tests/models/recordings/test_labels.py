"""Labels in a file of their own."""

import numpy as np
import pandas as pd
import pytest

from edgesched import InputError
from edgesched_models import parse_model
from edgesched_models.recordings import LogOptions, read_tapes
from log_files import at, cells, read, read_one, told

LOG = pd.DataFrame({"time": at(60 * np.arange(10)), "flow": np.arange(10) + 0.5})


def labelled(labels, log=LOG, **options):
    return "".join(
        each or "-" for each in cells(read_one(log, ["mode"], labels=pd.DataFrame(labels), **options).label("mode"))
    )


def test_a_list_of_changes_holds_each_label_until_the_next():
    assert labelled({"time": at([30, 240, 400]), "mode": list("aba")}) == "-aaabbbaaa"


def test_a_few_moments_label_only_their_own_steps():
    labels = {"time": at([55, 240, 430, 9000]), "mode": list("aAbb"), "remark": list("wxyz")}
    assert labelled(labels).lower() == "-a--a--b--"
    assert labelled(labels, labels_are="changes").lower() == "-aaaaaaabb"
    assert "3 of 4 labels fall in the logs, on 3 steps" in told(read_one(LOG, ["mode"], labels=pd.DataFrame(labels)))


def test_regular_samples_hold_for_their_interval():
    assert labelled({"time": at(120 * np.arange(-30, 3)), "mode": ["a"] * 31 + ["b"] * 2}) == "aabbbb----"


def test_a_start_and_an_end_label_that_span():
    assert labelled({"start": at([60, 120, 480]), "end": at([300, 180, 540]), "mode": list("abc")}) == "-abaa---c-"


def test_an_event_in_a_gap_goes_to_the_row_before_it():
    assert labelled({"time": at([330]), "mode": ["a"]}, LOG.drop([3, 4, 5, 6]), labels_are="events") == "--a---"


def test_labels_may_be_a_home_assistant_history():
    assert labelled({"entity_id": "mode", "state": list("aab"), "last_changed": at([0, 60, 300])}) == "aaaaabbbbb"


@pytest.mark.parametrize("side", ["log", "labels"])
@pytest.mark.parametrize("zone", ["UTC", "+02:00"])
def test_a_zone_on_one_side_only_stops_the_reading_until_the_other_is_given(side, zone):
    log, labels = LOG.copy(), pd.DataFrame({"time": at([120, 300]), "mode": list("ab")})
    frame = log if side == "log" else labels
    frame["time"] = frame["time"].dt.tz_localize("+05:00").dt.tz_convert(zone)
    with pytest.raises(InputError, match="--timezone"):
        read(log, labels=labels)
    assert labelled(labels, log, timezone="+05:00") == "--aaabbbbb"


def test_labels_with_no_zone_that_begin_with_the_log_are_in_its_headers_zone():
    log = LOG.rename(columns={"time": "Date Time, GMT-04:00"})
    assert labelled({"time": at([0, 300]), "mode": list("ab")}, log) == "aaaaabbbbb"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"time": ["2030-01-01 00:00"], "mode": ["a"]}, "none of its rows"),
        ({"step": [1], "mode": ["a"]}, "gateway"),
        ({"time": at([0]), "": ["a"]}, "no states"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        read(LOG, labels=pd.DataFrame(labels))


def test_label_that_the_model_lacks_is_blamed_on_the_labels():
    model = parse_model(
        'step = "1min"\n[variables.mode]\nvalues = ["a", "b"]\ntransition = [[1, 0], [0, 1]]\n'
        '[sensors.flow]\nwatches = ["mode"]\nmean = [0, 9]\nsd = 1\n'
    )
    labels = pd.DataFrame({"time": at([30, 240, 400]), "mode": list("acb")})
    with pytest.raises(InputError, match=r"the label for line \d+: unknown value of mode 'c'.*Mend the labels"):
        read_tapes(LOG, model, LogOptions(labels=labels))
