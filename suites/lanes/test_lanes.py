from collections.abc import Callable

import pytest

from lanecheck.suites.lanes.op import OP


@pytest.mark.conformance(OP)
def test_lanes(check: Callable[[], None]) -> None:
    check()
