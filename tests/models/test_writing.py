import tomllib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edgesched_models.model_file import writing

LEAVES = st.text() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6)


@given(st.text(), st.text(), VALUES, st.text())
def test_any_text_reads_back_and_stays_out_of_the_data(table, name, item, remark):
    text = writing.document(
        writing.comment(remark),
        [writing.header("one", table), *writing.entries({name: item})],
        [writing.header("two"), *writing.rows(name, [item, item], [remark, "\nx = 1"])],
    )
    assert tomllib.loads(text.encode().decode()) == {"one": {table: {name: item}}, "two": {name: [item, item]}}


def test_numpy_values_are_written_as_plain_ones_and_none_is_left_out():
    lines = writing.entries({"a b": np.array([[0.5, 1e-7]]), "n": np.int64(3), "absent": None, "t": {"x": (1, "é")}})
    assert lines == ['"a b" = [[0.5, 1e-07]]', "n = 3", 't = { x = [1, "é"] }']
