from collections.abc import Callable

import pytest

from lanecheck.suites.causal_conv1d_prefill.op import OP


@pytest.mark.conformance(OP)
def test_causal_conv1d_prefill(check: Callable[[], None]) -> None:
    check()
