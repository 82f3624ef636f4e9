import re
import shutil

import pytest

SETTINGS = [
    "-DCMAKE_BUILD_TYPE=Release",
    "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
    "-DBEVOPS_CUDA=OFF",
    "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON",
]


@pytest.fixture
def build(run):
    def build(source, folder, *settings):
        run("cmake", "-S", source, "-B", folder, *SETTINGS, *settings)
        run("cmake", "--build", folder)

    return build


@pytest.mark.parametrize("highway", ["installed", "fetched"])
def test_find_package_after_the_source_is_gone_and_the_prefix_has_moved(
    highway, run, clone, build, tmp_path, pytestconfig
):
    settings = []
    if highway == "fetched":
        settings.append("-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON")
        if folder := pytestconfig.getoption("--highway-source"):
            settings.append(f"-DFETCHCONTENT_SOURCE_DIR_HIGHWAY={folder.resolve()}")
    source = clone()
    build(source, source / "build/library", *settings)
    run("cmake", "--install", source / "build/library", "--prefix", tmp_path / "staged")
    prefix = (tmp_path / "staged").rename(tmp_path / "prefix")
    consumer = (source / "tests/consumer").rename(tmp_path / "consumer")
    shutil.rmtree(source)

    build(consumer, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    program = tmp_path / "build/consumer"
    assert "the boxes share 6" in run(program)
    assert ("libhwy" in run("ldd", program)) == (highway == "installed")

    no_highway = "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON"
    build(consumer / "c", tmp_path / "c", f"-DCMAKE_PREFIX_PATH={prefix}", no_highway)
    assert "operators" in run(tmp_path / "c/every_operator")
    (library,) = prefix.glob("lib*/libbevops_c.so.1")
    assert not re.findall(r"libhwy|libstdc\+\+", run("ldd", library))
    names = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()
    assert all(name.startswith(("bevops_", "RegisterCustomOps")) for name in names)


def test_fetch_content_adds_the_library_and_nothing_else(run, clone, build, tmp_path):
    source = clone()
    folder = source / "build/parent"
    build(source / "tests/consumer", folder, f"-DBEVOPS_SOURCE={source}")
    assert "the boxes share 6" in run(folder / "consumer")
    run("cmake", "--install", folder, "--prefix", tmp_path)
    assert not any(tmp_path.iterdir())
