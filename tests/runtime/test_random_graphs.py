import pytest

from support import NATIVE_TARGETS
from support.random_graphs import check_random_graph


@pytest.mark.parametrize("seed", range(200))
def test_optimised_native_runs_agree_with_the_reference(seed):
    check_random_graph(seed, NATIVE_TARGETS)
