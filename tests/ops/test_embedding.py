import numpy as np
import pytest

from lite import LoDTensor

from support import check_op, noise, refusal


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("width", [1, 5, 33])
def test_lookups(dtype, width):
    table, ids, lod = noise(4, width), np.array([[3], [0], [2]], dtype), [[0, 1, 3]]
    rows = np.stack([table[3], table[0], table[2]])
    check_op("lookup_table", {"W": table, "Ids": LoDTensor(ids, lod)}, {}, LoDTensor(rows, lod), kernel="rows")
    rows[1] = 0
    check_op("lookup_table_v2", {"W": table, "Ids": ids}, {"padding_idx": 0}, rows[:, None], weights=["W"])


@pytest.mark.parametrize("bad", [-1, 4])
def test_an_id_outside_the_table_is_refused(bad):
    assert "from 0 to 3" in refusal("lookup_table_v2", {"W": noise(4, 2), "Ids": np.array([0, bad])})


def test_the_old_lookup_needs_a_column_of_ids():
    assert "must have size 1" in refusal("lookup_table", {"W": noise(4, 2), "Ids": np.array([0, 1])})
