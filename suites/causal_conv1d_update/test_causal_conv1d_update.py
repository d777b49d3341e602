from collections.abc import Callable

import pytest

from lanecheck.suites.causal_conv1d_update.op import OP


@pytest.mark.conformance(OP)
def test_causal_conv1d_update(check: Callable[[], None]) -> None:
    check()
