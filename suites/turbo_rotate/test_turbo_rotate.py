from collections.abc import Callable

import pytest

from lanecheck.suites.turbo_rotate.op import OP


@pytest.mark.conformance(OP)
def test_turbo_rotate(check: Callable[[], None]) -> None:
    check()
