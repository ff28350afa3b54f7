import numpy as np
import pytest
from safetensors.numpy import load_file

from eventlens_base.arrays import write_arrays


def test_views_and_scalars_are_kept_in_a_file_that_others_may_read(tmp_path):
    arrays = {"view": np.arange(12).reshape(3, 4).T[::2], "scalar": np.array(0.5)}
    write_arrays(path := tmp_path / "new" / "arrays.safetensors", arrays)
    np.testing.assert_equal(load_file(path), arrays)
    (usual := path.with_name("usual")).touch()
    assert path.stat().st_mode == usual.stat().st_mode


def test_a_write_that_the_system_refuses_is_named_and_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    write_arrays(path := tmp_path / "arrays.safetensors", {"old": np.zeros(1)})
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match="File too large") as raised:
            write_arrays(path, {"new": np.zeros(1000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert raised.value.filename == str(path)
    assert list(tmp_path.iterdir()) == [path]
    assert list(load_file(path)) == ["old"]
