import pytest

from edgesched import Bundle, InputError
from edgesched_export import save_bundle


@pytest.mark.parametrize("name", ["mine.onnx", "mine.msgpack"])
def test_a_foreign_file_is_replaced_only_by_force_and_our_own_freely(name, tmp_path):
    bundle, path = Bundle.load("bag10"), tmp_path / "mine.msgpack"
    (tmp_path / name).write_bytes(b"\x08\x08\x12\x07pytorch")
    with pytest.raises(InputError, match=f"{name}: exists.*--force"):
        save_bundle(bundle, path)
    assert [(each.name, each.read_bytes()[-7:]) for each in tmp_path.iterdir()] == [(name, b"pytorch")]
    save_bundle(bundle, path, force=True)
    save_bundle(bundle, path)
    assert Bundle.load(path).model.name == bundle.model.name
