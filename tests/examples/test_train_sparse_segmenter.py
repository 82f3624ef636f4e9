import re
import runpy
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/train_sparse_segmenter.py"


def test_the_loss_falls(device, threads, monkeypatch, capsys):
    threads(1)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--steps", "20", "--device", str(device)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    first, *_, last = map(float, re.findall(r"loss (\S+)", capsys.readouterr().out))
    assert last < first / 4
