from collections.abc import Callable

import pytest

from lanecheck.suites.turbo_set_rows.op import OP


@pytest.mark.conformance(OP)
def test_turbo_set_rows(check: Callable[[], None]) -> None:
    check()
