from collections.abc import Callable

import pytest

from lanecheck.suites.paged_mqa_logits.op import OP


@pytest.mark.conformance(OP)
def test_paged_mqa_logits(check: Callable[[], None]) -> None:
    check()
