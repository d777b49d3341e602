from collections.abc import Callable

import pytest

from lanecheck.suites.ssd_state_update.op import OP


@pytest.mark.conformance(OP)
def test_ssd_state_update(check: Callable[[], None]) -> None:
    check()
