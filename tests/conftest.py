from unittest import mock

import pytest

from lanecheck.op import added_ops


@pytest.fixture(autouse=True)
def _forget_added_ops():
    """The bring-up adds an op of its own, which later tests in this process must not see."""
    with mock.patch.dict(added_ops):
        yield
