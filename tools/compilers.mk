# The optimised build and its C++ tests, with warnings as errors, for each compiler and Highway.
COMPILERS ?= g++ clang++-22
HIGHWAYS ?= 1.0.3 1.4
HIGHWAY_1.0.3 = /usr/lib/$(shell uname -m)-linux-gnu/cmake/hwy
HIGHWAY_1.4 := $(CURDIR)/build/highway-1.4/lib/cmake/hwy

.PHONY: test-compilers

# Most files do not include Highway, and ccache compiles those once for each compiler.
test-compilers: export CMAKE_CXX_COMPILER_LAUNCHER = ccache
test-compilers: export CCACHE_BASEDIR = $(CURDIR)
test-compilers: | $(HIGHWAY_1.4)
	$(NEED) clang-22 ninja-build ccache libgtest-dev libgmock-dev
	$(foreach compiler,$(COMPILERS),$(foreach highway,$(HIGHWAYS),$(test_compiler)))

define test_compiler
cmake --preset release -B build/$(compiler)-$(highway) -DCMAKE_CXX_COMPILER=$(compiler) -Dhwy_DIR=$(HIGHWAY_$(highway))
cmake --build build/$(compiler)-$(highway)
ctest --test-dir build/$(compiler)-$(highway) --output-on-failure

endef

$(HIGHWAY_1.4): | .venv/.group-conda
	tools/conda-package $(CURDIR)/build/highway-1.4 libhwy=1.4
