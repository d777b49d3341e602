import pytest
from rms_norm_op import RMS_NORM


@pytest.mark.conformance(RMS_NORM)
def test_rms_norm(check):
    check()
