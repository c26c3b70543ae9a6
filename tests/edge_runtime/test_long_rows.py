import re
import tomllib

import pytest

from edgesched.storage.long_rows import parse_toml

ROW = ", ".join(["0.125", "1", "-2e-3", "1E+2"] * 20)


@pytest.mark.parametrize(
    "text",
    [
        f"a = [[{ROW}], # one\n [{ROW},\r\n{ROW},\n], [[3]]]\n[b]\nc = {{ d = [{ROW}], e = 0.5 }}",
        f"a = [+1, {ROW}]",
        f"a = [1_000, nan, {ROW}]",
        f'a = "[{ROW}]"\nb = [{ROW}]',
        f"a = '''\n[{ROW}]\n'''",
        f"# [{ROW}]\na = [{ROW}]",
        f"a = [0.0_0_0e0_0_0]\nb = [{ROW}]",
        f"[{'1' * 300}]\na = 1",
        f"a = [{' ' * 300}]",
    ],
    ids=range(9),
)
def test_result_is_that_of_tomllib(text):
    assert repr(parse_toml(text)) == repr(tomllib.loads(text))


@pytest.mark.parametrize(
    "text", [f"a = [\n{ROW},\n{ROW}] oops", f"a = [{ROW},,]", f"a = [{' ' * 300},]", f"a = [01, {ROW}]"], ids=range(4)
)
def test_error_is_that_of_tomllib(text):
    with pytest.raises(tomllib.TOMLDecodeError) as expected:
        tomllib.loads(text)
    with pytest.raises(tomllib.TOMLDecodeError, match=re.escape(str(expected.value))):
        parse_toml(text)
