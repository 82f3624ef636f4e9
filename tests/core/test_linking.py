"""The module shares no library with other packages, so any order of imports works."""

import platform
import re
import subprocess
from pathlib import Path

import bevops
import pytest


def test_importing_loads_no_libstdcxx_or_highway(in_new_process):
    # The module alone, since the package imports NumPy, which needs a libstdc++.
    program = f"""
        import importlib.util
        spec = importlib.util.spec_from_file_location("_native", {bevops._native.__file__!r})
        before = set(open("/proc/self/maps").read().split())
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        print(*set(open("/proc/self/maps").read().split()) - before)
    """
    mapped = in_new_process(program)
    assert "_native" in mapped
    assert not re.findall(r"libstdc\+\+|libhwy", mapped)


def test_the_module_exports_one_symbol():
    command = ["nm", "--dynamic", "--defined-only", bevops._native.__file__]
    assert subprocess.check_output(command, text=True).split()[2::3] == ["PyInit__native"]


def test_the_kernels_library_exports_only_its_own_names():
    library = Path(bevops._native.__file__).with_name("libbevops_kernels.so")
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library]
    names = subprocess.check_output(command, text=True).splitlines()
    assert "bevops_call_run" in names
    own = r"bevops_|RegisterCustomOps$|((vtable|typeinfo) for )?bevops::"
    assert not [name for name in names if not re.match(own, name)]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors have one target")
def test_the_vector_targets_are_those_of_the_processor():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"AVX3": {"avx512bw", "avx512vl"}, "AVX2": {"avx2", "fma"}, "SSE4": {"sse4_2"}}
    assert bevops.vector_targets() == [name for name in needs if needs[name] <= flags]
