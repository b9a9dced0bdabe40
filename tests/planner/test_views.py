import numpy as np

from lite.planner.views import IN_ARENA, Buffer, View, dense_strides


def elements(view):
    """The position of each of a view's elements in its buffer."""
    return view.offset // 4 + np.tensordot(view.strides, np.indices(view.shape), 1)


def test_views_follow_numpy():
    random = np.random.default_rng(0)
    for _ in range(500):
        shape = tuple(random.choice([1, 2, 3, 4, 6], random.integers(1, 5)).tolist())
        array = np.arange(np.prod(shape)).reshape(shape)
        order = random.permutation(len(shape)).tolist()
        view = View(Buffer(0, IN_ARENA, 0), 0, shape, dense_strides(shape)).permuted(order)
        array, step = array.transpose(order), int(random.choice([1, 1, 2, -1]))
        taken = range(len(array))[::step]
        view, array = view.sliced(0, taken.start, len(taken), step), array[::step]
        np.testing.assert_array_equal(elements(view), array)
        assert view.is_dense == array.flags.c_contiguous

        divisor = int(random.choice([size for size in range(1, array.size + 1) if array.size % size == 0]))
        new_shape = (divisor, 1, array.size // divisor)
        reshaped, expected = view.reshaped(new_shape), array.reshape(new_shape)
        assert (reshaped is not None) == np.shares_memory(expected, array)
        if reshaped is not None:
            np.testing.assert_array_equal(elements(reshaped), expected)
