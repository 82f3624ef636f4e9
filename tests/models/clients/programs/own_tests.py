"""own_tests.py ARGUMENTS: a repository's own tests, whose numbers came from its CUDA kernels."""

import sys

import harness
import pytest
import torch


class PretendsToHaveCuda:
    """Only once the libraries are imported, since they would start the device."""

    def pytest_collection_finish(self):
        torch.cuda.is_available = lambda: True


harness.start()
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *sys.argv[1:]], [PretendsToHaveCuda()]))
