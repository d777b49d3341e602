from collections.abc import Callable

import pytest

from lanecheck.suites.convrot_rotate.op import OP


@pytest.mark.conformance(OP)
def test_convrot_rotate(check: Callable[[], None]) -> None:
    check()
