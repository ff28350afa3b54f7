import numpy as np

from eventlens.charts.network.scene import lay_out
from tests.eventlens.charts.network.conftest import NAMES


def test_the_layout_is_the_same_each_time_and_keeps_markers_apart(edges):
    first, second = (lay_out(np.arange(5), list(NAMES), edges).points for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert np.sort(np.linalg.norm(first[:, None] - first, axis=-1))[:, 1].min() > 40
