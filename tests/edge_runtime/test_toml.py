import re
import sys
import tomllib

import pytest

from edgesched.storage.sections import parse_toml

ROW = "#" * 300_000 + "\n0.125, 1, -2e-3, 1E+2, 1_000, inf"


@pytest.mark.parametrize("plain_install", [False, True])
def test_a_long_file_reads_as_tomllib_reads_it(plain_install, monkeypatch):
    if plain_install:
        monkeypatch.setitem(sys.modules, "rtoml", None)
    text = f"z = [[{ROW}], # one\r\n [3]]\n[b]\n'é' = {{ d = true, a = \"\\t\" }}\n[a]"
    assert repr(parse_toml(text)) == repr(tomllib.loads(text))


@pytest.mark.parametrize("ending", ["] oops", ",,]", "]\na = 1"])
def test_a_long_files_error_is_that_of_tomllib(ending):
    with pytest.raises(tomllib.TOMLDecodeError) as expected:
        tomllib.loads(text := f"a = [{ROW}{ending}")
    with pytest.raises(tomllib.TOMLDecodeError, match=re.escape(str(expected.value))):
        parse_toml(text)
