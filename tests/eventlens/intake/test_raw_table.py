"""A column of codes behaves as the plain list of its texts would."""

import numpy as np
import pyarrow as pa
import pytest

from eventlens.intake.raw_table import TextColumn


@pytest.mark.parametrize("distinct", [2, 126, 127, 128, 300])  # around where the codes widen
def test_against_lists(distinct):
    draw = np.random.default_rng(distinct)
    names = ["", *map(str, range(distinct))]
    left, right = (draw.permutation(names * 2).tolist() for _ in range(2))
    one, other = (TextColumn.from_texts(pa.array(texts)) for texts in (left, right))
    pairs, marked = list(zip(left, right, strict=True)), draw.random(len(left)) < 0.5

    assert list(TextColumn.stack([one, other])) == left + right
    assert list(one.join(other, "/")) == ["/".join(filter(None, pair)) for pair in pairs]
    assert list(one.where(marked, other)) == np.where(marked, left, right).tolist()
    assert list(one.take(np.array([2, -1]))) == [left[2], ""]
    assert one.find_in(other).tolist() == [right.index(text) if text else -1 for text in left]
    kept = np.array(left)[marked].tolist()
    compact = one[marked].compact()
    assert list(compact) == kept
    assert list(compact.to_pandas().categories) == list(dict.fromkeys(filter(None, kept)))
