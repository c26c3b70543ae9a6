import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgesched.links.decoding import reading_from_text
from edgesched.links.serial.framing import LONGEST_FRAME, frame
from edgesched.links.serial.messages import (
    Bye,
    Data,
    Decoder,
    Gone,
    Greeting,
    Hello,
    Status,
    StepRequest,
    parse,
    steps_between,
)
from link_rigs import AWKWARD
from support import ROOT

sessions = st.integers(0, 2**32 - 1).map("{:08X}".format)
counts = st.integers(0, 2**32 - 1)
# st.text takes seconds to build its tables of Unicode.
letters = (st.integers(0, 127) | st.integers(128, 0xD7FF) | st.integers(0xE000, 0x10FFFF)).map(chr)
names = st.lists(letters, min_size=1).map("".join)
results = st.dictionaries(st.integers(0, 300), st.just("") | names | st.sampled_from(Status))
messages = st.one_of(
    st.builds(Hello, sessions, counts),
    st.builds(Greeting, sessions, names, sessions, st.none() | names, st.lists(names).map(tuple), st.just(1)),
    st.builds(StepRequest, sessions, counts, counts, st.integers(0, 2**200)),
    st.builds(Data, sessions, counts, counts, st.none() | names, results),
    st.builds(Bye, sessions),
    st.builds(Gone, sessions),
)
DATA = Data("0BADCAFE", 12, 0, "repair_3", {3: "21.5", 4: Status.WARMING})


def test_checksum_is_the_standard_crc_32():
    assert frame("123456789") == b"$123456789*CBF43926\n"  # the published check value


@given(st.lists(st.tuples(st.binary(), messages), max_size=4), st.integers(1, 50))
def test_messages_survive_any_noise_between_them_and_any_piece_size(pairs, size):
    stream = b"".join(noise + message.encode()[:-1] for noise, message in pairs)
    decoder = Decoder()
    decoded = [message for at in range(0, len(stream), size) for message in decoder.feed(stream[at : at + size])]
    assert [(type(each), each) for each in decoded] == [(type(message), message) for _, message in pairs]


def test_no_change_to_one_byte_gives_another_message_or_hurts_the_next():
    line = DATA.encode()
    for at in range(len(line)):
        for byte in [b"", *(bytes([value]) for value in range(256))]:
            for damaged in (line[:at] + byte + line[at + 1 :], line[:at] + byte + line[at:]):
                assert Decoder().feed(damaged + line) in ([DATA], [DATA, DATA])


def test_an_endless_frame_is_given_up():
    decoder = Decoder()
    decoder.feed(b"$")
    for _ in range(LONGEST_FRAME // 4096):
        assert decoder.mid_frame
        decoder.feed(b"A" * 4096)
    assert not decoder.mid_frame
    assert decoder.feed(DATA.encode()) == [DATA]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "DATA",
        "DATA 0BADCAFE 1 0",
        "DATA 0BADCAFE -1 0 ?",
        "DATA 0BADCAFE 1 0 ? 1=2 1=3",
        "DATA 0BADCAFE 1 0 ? 1!faulty",
        "DATA 0BADCAFE 1 0 ? x=1",
        f"DATA 0BADCAFE {'9' * 5000} 0 ?",
        "NODE 1 0BADCAFE board",
        "STEP 0BADCAFE 1 100 0x3",
    ],
)
def test_an_intact_frame_that_breaks_the_grammar_is_no_message(body):
    assert parse(body) is None


def test_step_numbers_compare_across_the_wrap():
    assert [steps_between(2**32 - 1, 0), steps_between(0, 2**32 - 1), steps_between(5, 5)] == [1, -1, 0]


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53), 2**53))
def test_numbers_come_back_exactly(number):
    assert repr(reading_from_text(AWKWARD.sensors[1], str(number))) == repr(number)


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1_0", " 1", "1,5", "\u0661", "", "9" * 5000])
def test_what_is_not_plainly_a_number_stays_text(text):
    assert reading_from_text(AWKWARD.sensors[1], text) == text


def test_a_listed_reading_is_matched_by_its_spelling_first_and_then_as_a_number():
    assert [reading_from_text(AWKWARD.sensors[0], text) for text in ("01", "1", "2.50")] == ["01", 1, 2.5]


def test_every_frame_in_the_protocol_page_is_valid():
    lines = re.findall(r"\$[A-Z]+ .*\*[0-9A-F]{8}", (ROOT / "docs/reference/protocol.md").read_text())
    assert len(lines) > 6
    assert [Decoder().feed(line.encode())[0].encode().decode().strip() for line in lines] == lines
