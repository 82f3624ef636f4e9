# Every target installs what it needs: Debian packages, and Python packages into .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/pip install --quiet
NEED := tools/need-packages
JOBS := $(shell nproc)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export PATH := $(BIN):$(PATH)

ONNXRUNTIME := $(CURDIR)/build/onnxruntime
ONNXRUNTIME_HEADERS := BEVOPS_ONNXRUNTIME_HEADERS=$(ONNXRUNTIME)/include/onnxruntime/core/session

SOURCES := pyproject.toml CMakeLists.txt NOTICE $(shell find bindings cmake include src python -type f -not -name '*.pyc')
CXX_FILES := $(shell find bindings include src tests bench examples -type f -regex '.*\.\(h\|c\|cc\|inc\|cu\|cuh\)')

.PHONY: demo test test-cpp test-c test-python test-cuda sanitized format bench bench-cpp bench-frame
.PHONY: lint lint-style lint-cpp compile-commands
.NOTPARALLEL:

demo: .venv/.bevops
	bevops info
	bevops demo $(SWEEP)

test: test-cpp test-c test-python $(if $(shell command -v nvcc),test-cuda)

test-cpp: sanitized
	ctest --test-dir build/sanitized --output-on-failure -R cpu

# As a user builds it, and then on DLPack's own header.
C_PREFIX := $(CURDIR)/build/sanitized/prefix
C_PROGRAM = gcc -std=c99 -pedantic -Wall -Wextra -Werror -fsanitize=address,undefined tests/consumer/c/every_operator.c \
  $$(PKG_CONFIG_PATH=$(C_PREFIX)/lib/pkgconfig pkg-config --cflags --libs bevops) -o $(C_PREFIX)/every_operator
test-c: sanitized
	$(NEED) pkg-config libdlpack-dev
	cmake --install build/sanitized --prefix $(C_PREFIX) >/dev/null
	$(C_PROGRAM) && LD_LIBRARY_PATH=$(C_PREFIX)/lib $(C_PREFIX)/every_operator
	$(C_PROGRAM) -include dlpack/dlpack.h && LD_LIBRARY_PATH=$(C_PREFIX)/lib $(C_PREFIX)/every_operator

test-python: .venv/.bevops .venv/.group-test
	pytest

# Needs nvcc, but no GPU.
test-cuda: sanitized .venv/.group-test
	ctest --test-dir build/sanitized --output-on-failure -R cuda_on_host
	$(PIP) . --no-build-isolation --no-deps --upgrade --target build/cuda-site -C build-dir=build/cuda \
	  -C cmake.define.BEVOPS_CUDA=ON -C cmake.define.CMAKE_CUDA_ARCHITECTURES=90 \
	  -C cmake.define.BEVOPS_FORBID_SPILLS=ON
	PYTHONPATH=build/cuda-site python -m bevops info | grep '^CUDA  *built'
	PYTHONPATH=build/cuda-site pytest tests/harness/test_every_operator.py -k 'oracle or numpy'
	cmake --install build/cuda --component Unspecified --prefix build/cuda-prefix
	ctest --build-and-test tests/consumer build/cuda-consumer --build-generator Ninja \
	  --build-options -DCMAKE_PREFIX_PATH=$(CURDIR)/build/cuda-prefix --test-command consumer

sanitized: .venv/.group-build
	$(NEED) libgtest-dev libgmock-dev libboost-context-dev
	cmake --preset sanitized
	cmake --build build/sanitized

lint: lint-style lint-cpp

lint-style: .venv/.group-test .venv/.group-lint
	$(NEED) clang-format-22
	@clang-format-22 --dry-run --Werror $(CXX_FILES)
	ruff format --check
	ruff check
	mypy

# Earlier releases of clang-tidy spend most of their time on system headers.
lint-cpp: compile-commands
	run-clang-tidy-22 -p build/lint -quiet -j $(JOBS) '^$(CURDIR)/(bindings|src|tests|bench|examples)/'

compile-commands: .venv/.group-build | $(ONNXRUNTIME)
	$(NEED) clang-tidy-22 libclang-rt-22-dev libgtest-dev libgmock-dev libboost-context-dev libbenchmark-dev
	cmake --preset lint -DPython_EXECUTABLE=$(BIN)/python -D$(ONNXRUNTIME_HEADERS)

format: .venv/.group-lint
	$(NEED) clang-format-22
	@clang-format-22 -i $(CXX_FILES)
	ruff check --fix-only --quiet
	ruff format

# make bench FILTER=radius DATA=folder DEVICE=cuda ARGS='--drawn 20'
BENCH_ARGS = --filter '$(FILTER)' $(if $(DATA),--data $(DATA)) --device $(or $(DEVICE),cpu) $(ARGS)
bench: .venv/.bevops .venv/.group-test
	@# Peers are optional: the benchmark names those that it cannot run.
	-$(NEED) libusb-1.0-0 libgl1 && $(MAKE) --no-print-directory .venv/.group-bench
	python -m bench $(BENCH_ARGS)

bench-cpp: .venv/.group-build
	$(NEED) libbenchmark-dev
	cmake --preset bench
	cmake --build build/bench
	build/bench/bench/bevops_bench --benchmark_filter='$(FILTER)'

bench-frame: .venv/.group-build
	$(NEED) libbenchmark-dev
	cmake --preset bench
	cmake --build build/bench --target lidar_frame
	build/bench/examples/lidar_frame/lidar_frame $(SWEEP)

.venv/.created:
	$(NEED) libhwy-dev python3-dev python3-venv
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	touch $@

.PRECIOUS: .venv/.group-%
.venv/.group-%: .venv/.created pyproject.toml
	$(PIP) --group $*
	touch $@

.venv/.bevops: .venv/.group-build $(SOURCES) | $(ONNXRUNTIME)
	@echo 'Building bevops. The first build takes several minutes.'
	$(PIP) '.[clouds]' --no-build-isolation -C build-dir=build/python -C cmake.define.$(ONNXRUNTIME_HEADERS)
	touch $@

# Its wheels have no headers.
$(ONNXRUNTIME): | .venv/.group-conda
	tools/conda-package $@ 'onnxruntime-cpp[build=*cpu]'

include $(wildcard tools/*.mk)
