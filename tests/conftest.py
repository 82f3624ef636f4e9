import os
import subprocess
import sys
import textwrap

import bevops
import pytest
import torch
from hypothesis import HealthCheck, settings

collect_ignore = ["models", "packages", "scale"]  # each has a make target of its own

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

os.environ.update(ORT_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1")

# Older releases compile an operator of data-dependent size, their own included, only on request.
if torch.__version__ < "2.12":
    os.environ["TORCHDYNAMO_CAPTURE_DYNAMIC_OUTPUT_SHAPE_OPS"] = "1"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the operators run: cpu or cuda")


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        on_cpu = metafunc.config.getoption("--device") == "cpu"
        metafunc.parametrize(
            "backend", bevops.vector_targets() if on_cpu else ["cuda"], indirect=True
        )


@pytest.fixture
def device(request):
    torch.manual_seed(0)
    device = torch.device(request.config.getoption("--device"))
    yield device
    if device.type == "cuda":
        _leave_if_the_context_is_dead(request.config, device)


def _leave_if_the_context_is_dead(config, device):
    """Every later test in this process would fail too. xdist replaces a worker that exits."""
    try:
        torch.cuda.synchronize(device)
    except RuntimeError as error:
        if hasattr(config, "workerinput"):
            os._exit(1)
        pytest.exit(f"The CUDA context is dead: {error}", 1)


@pytest.fixture
def backend(request, device):
    """The device, once for each vector target if it is the CPU."""
    if device.type == "cpu":
        bevops.set_vector_target(request.param)
    yield device
    bevops.set_vector_target(bevops.vector_targets()[0])


@pytest.fixture
def without_atomics(device):
    """CUDA then sums gradients in a fixed order, as the CPU always does."""
    torch.use_deterministic_algorithms(device.type == "cuda")
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def threads():
    """Sets PyTorch's threads for one test."""
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def in_new_process():
    def run(program):
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
