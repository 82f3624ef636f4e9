"""Without a libtorch that will do, registering fails with a message."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_missing_libtorch_and_an_old_one_are_told_apart(in_new_process, tmp_path):
    old = tmp_path / "libtorch_cpu.so"
    subprocess.run(
        ["cc", "-shared", f"-Wl,-soname,{old.name}", "-o", old, "-xc", "-"],
        input=b"int aoti_torch_get_sizes(void) { return 1; }",
        check=True,
    )
    missing, too_old = in_new_process(f"""
        import ctypes, sys
        sys.path.insert(0, {str(ROOT)!r})
        from tests.libtorch.library import register
        print(register())
        ctypes.CDLL({str(old)!r})
        print(register())
    """).splitlines()
    assert "must have loaded libtorch_cpu.so" in missing
    assert "PyTorch must be 2.10 or later, got an older one" in too_old
