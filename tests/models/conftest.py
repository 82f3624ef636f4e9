from pathlib import Path

import pytest
import torch
from workloads import load_sweep


def pytest_addoption(parser):
    parser.addoption("--sweep", type=Path, help="a LiDAR sweep, in place of the simulated street")


@pytest.fixture(scope="session")
def sweep(request):
    return load_sweep(request.config.getoption("--sweep"))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
