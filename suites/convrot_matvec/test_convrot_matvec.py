from collections.abc import Callable

import pytest

from lanecheck.suites.convrot_matvec.op import OP


@pytest.mark.conformance(OP)
def test_convrot_matvec(check: Callable[[], None]) -> None:
    check()
