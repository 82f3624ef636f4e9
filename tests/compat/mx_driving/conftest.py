import pytest

from tests.compat.mx_driving.common import OnDevice


@pytest.fixture
def ops(device):
    return OnDevice(device)
