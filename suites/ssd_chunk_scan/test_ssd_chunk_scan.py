from collections.abc import Callable

import pytest

from lanecheck.suites.ssd_chunk_scan.op import OP


@pytest.mark.conformance(OP)
def test_ssd_chunk_scan(check: Callable[[], None]) -> None:
    check()
