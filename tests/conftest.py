import pytest

pytest.register_assert_rewrite("support")


def pytest_collection_modifyitems(items):
    """The test that every op has been tested has to come after the others."""
    items.sort(key=lambda item: item.name == "test_every_op_has_a_lifecycle_test")
