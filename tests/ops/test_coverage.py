from pathlib import Path

import pytest

from lite.core.registry import all_op_classes

from support.lifecycle import TESTED_OP_TYPES


def test_every_op_has_a_lifecycle_test(request):
    collected = {item.path for item in request.session.items}
    if not collected >= set(Path(__file__).parent.rglob("test_*.py")) or request.config.option.keyword:
        pytest.skip("only some of the op tests were selected")
    library = {name for name, op_class in all_op_classes().items() if op_class.__module__.startswith("lite.ops")}
    assert library - TESTED_OP_TYPES == set()
