import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if "```python" in page.read_text()
]


def test_training_lowers_the_loss_and_two_ranks_match_one(tmp_path):
    def train(name, *launcher):
        script = [ROOT / "examples/train_map_layer.py", "--save-gradients", tmp_path / name]
        done = subprocess.run(
            [sys.executable, *launcher, *script], capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)], torch.load(
            tmp_path / name, weights_only=True
        )

    losses, gradients = train("one.pt")
    assert losses[-1] < losses[0] / 10
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    shared_losses, shared_gradients = train("two.pt", *torchrun)
    assert shared_losses[-1] < shared_losses[0] / 10
    assert all(gradient.count_nonzero() > 0 for gradient in gradients.values())
    torch.testing.assert_close(shared_gradients, gradients)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_samples_run(page):
    samples = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    assert "assert " in samples
    exec(compile(samples, page, "exec"), {})
