from collections.abc import Callable

import pytest

from lanecheck.suites.turbo_attention.op import OP


@pytest.mark.conformance(OP)
def test_turbo_attention(check: Callable[[], None]) -> None:
    check()
