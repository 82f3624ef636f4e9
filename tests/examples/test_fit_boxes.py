import re
import runpy
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/fit_boxes.py"


def test_every_box_converges_on_its_target(device, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--device", str(device)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    first, *_, last = re.findall(r"mean IoU (\S+)  worst (\S+)", capsys.readouterr().out)
    assert float(first[0]) < 0.5
    assert float(last[1]) > 0.99
