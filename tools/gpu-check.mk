# For a machine with a GPU and no network. It needs nvcc, a C++ compiler, and a Python with PyTorch,
# scikit-build-core, Ninja, pytest, Hypothesis, SciPy and Pillow. `make offline` gathers the rest.
GPU_PYTHON ?= $(PYTHON)
OFFLINE_PYTHONS ?= 3.11 3.12 3.13
RESULTS ?= build/gpu/results
STEP_SECONDS ?= 450
BENCH_JOBS ?= --jobs $(JOBS)

GPU_DEVICE := $(or $(DEVICE),cuda)
GPU_BACK_END := $(if $(filter cpu,$(GPU_DEVICE)),OFF,ON)
GPU_BUILD := $(CURDIR)/build/gpu/cuda-$(GPU_BACK_END)
GPU_TOOLS := $(CURDIR)/build/gpu/tools
GPU_STEPS := build compare test bench sanitize
OFFLINE_WHEELS := shapely ml_dtypes 'nanobind>=2.5' pytest-xdist execnet pytest-instafail
OFFLINE_PIP := $(GPU_PYTHON) -m pip install --no-index --no-deps --upgrade --no-compile
gpu_step = PYTHONPATH=$(GPU_BUILD)/site:$(GPU_TOOLS)/site PATH="$(GPU_TOOLS)/cmake/bin:$$PATH" \
  tools/gpu-step $(RESULTS)/$(1).log $(STEP_SECONDS)

.PHONY: offline gpu-check $(GPU_STEPS:%=gpu-%)

offline_download = $(PYTHON) -m pip download --quiet --no-deps --only-binary :all: \
  --platform manylinux_2_28_$$(uname -m) --platform manylinux2014_$$(uname -m)
# Of CMake's large wheel it keeps only the one program and its modules.
offline: .venv/.created
	rm -rf offline build/offline
	mkdir -p offline/wheels build/offline
	cd build/offline && apt-get download libhwy-dev libhwy1
	for package in build/offline/*.deb; do dpkg -x $$package build/offline/highway || exit; done
	$(offline_download) --dest build/offline 'cmake>=4.4'
	$(PYTHON) -m zipfile --extract build/offline/cmake-*.whl build/offline/wheel
	mv build/offline/wheel/cmake/data build/offline/cmake
	chmod +x build/offline/cmake/bin/cmake
	cd build/offline && tar -cJf $(CURDIR)/offline/tools.tar.xz highway cmake/bin/cmake \
	  cmake/share/cmake-*/Modules cmake/share/cmake-*/Templates
	for version in $(OFFLINE_PYTHONS); do \
	  $(offline_download) --python-version $$version --dest offline/wheels $(OFFLINE_WHEELS) || exit; done

# Each step can also be run alone.
gpu-check:
	@rm -f $(patsubst %,$(RESULTS)/%.log,$(filter-out build,$(GPU_STEPS)))
	@$(MAKE) --no-print-directory --keep-going $(GPU_STEPS:%=gpu-%); status=$$?; \
	  tail -qn 1 $(GPU_STEPS:%=$(RESULTS)/%.log) 2>/dev/null; exit $$status

offline/tools.tar.xz:
	@echo 'Run `make offline` first, on a machine with a network.'; exit 1

$(GPU_TOOLS)/.unpacked: offline/tools.tar.xz
	mkdir -p $(@D)
	tar -xf $< -C $(@D)
	$(OFFLINE_PIP) --quiet --target $(@D)/site --find-links offline/wheels $(OFFLINE_WHEELS)
	touch $@

gpu-build: $(GPU_BUILD)/.built

# A failed build goes on, so that one run shows every error.
$(GPU_BUILD)/.built: $(GPU_TOOLS)/.unpacked $(SOURCES)
	CUDAARCHS=$${CUDAARCHS:-native} CMAKE_EXECUTABLE=$(GPU_TOOLS)/cmake/bin/cmake $(call gpu_step,build) \
	  $(OFFLINE_PIP) . --verbose --target $(@D)/site --no-build-isolation -C build-dir=$(@D)/cmake \
	  -C build.tool-args=-k0 -C cmake.define.BEVOPS_CUDA=$(GPU_BACK_END) \
	  -C cmake.define.hwy_ROOT=$(GPU_TOOLS)/highway/usr
	touch $@

gpu-compare: gpu-build
	$(call gpu_step,compare) $(GPU_PYTHON) -m bevops check --device $(GPU_DEVICE) --filter '$(CASES)'

gpu-test: gpu-build
	OMP_NUM_THREADS=2 TORCHINDUCTOR_COMPILE_THREADS=1 $(call gpu_step,test) $(GPU_PYTHON) -m pytest \
	  --device $(GPU_DEVICE) --numprocesses $(JOBS) --dist worksteal --instafail --tb=short \
	  --ignore tests/onnx --disable-warnings --durations 10 $(TESTS)

gpu-bench: DEVICE = $(GPU_DEVICE)
gpu-bench: gpu-build
	$(call gpu_step,bench) $(GPU_PYTHON) -m bench $(BENCH_JOBS) --output $(RESULTS)/bench $(BENCH_ARGS)

gpu-sanitize: gpu-build
	$(call gpu_step,sanitize) tools/gpu-sanitize $(GPU_DEVICE) '$(CASES)' $(GPU_PYTHON)
