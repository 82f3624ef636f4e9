# For a machine with a GPU and no network. It needs nvcc, CMake, and a Python with PyTorch, nanobind,
# scikit-build-core, pytest, Hypothesis and SciPy. `make offline` gathers the rest beforehand.
GPU_PYTHON ?= $(PYTHON)
OFFLINE_PYTHONS ?= 3.11 3.12 3.13
GPU_SITE := $(CURDIR)/build/gpu/site
OFFLINE_PIP := $(GPU_PYTHON) -m pip install --quiet --no-index --no-deps --upgrade --target $(GPU_SITE)
ON_GPU := PYTHONPATH=$(GPU_SITE) $(GPU_PYTHON)
GPU_STEPS := gpu-build gpu-test gpu-sanitize gpu-bench

.PHONY: offline gpu-check $(GPU_STEPS)

offline: .venv/.created
	rm -rf offline
	mkdir -p offline/wheels
	cd offline && apt-get download libhwy-dev libhwy1
	for package in offline/*.deb; do dpkg -x $$package offline/highway && rm $$package; done
	for version in $(OFFLINE_PYTHONS); do \
	  pip download --quiet --no-deps --only-binary :all: --python-version $$version \
	    --platform manylinux_2_28_$$(uname -m) --platform manylinux2014_$$(uname -m) \
	    --dest offline/wheels shapely ml_dtypes || exit; done

# Each step can also be run alone, in this order.
gpu-check: $(GPU_STEPS)

gpu-build:
	@test -d offline || { echo 'Run `make offline` first, on a machine with a network.'; exit 1; }
	$(OFFLINE_PIP) --find-links offline/wheels shapely ml_dtypes
	CUDAARCHS=$${CUDAARCHS:-native} $(OFFLINE_PIP) . --no-build-isolation -C build-dir=build/gpu/cmake \
	  -C cmake.define.BEVOPS_CUDA=ON -C cmake.define.hwy_ROOT=$(CURDIR)/offline/highway/usr
	$(ON_GPU) -m bevops info

gpu-test:
	$(ON_GPU) -m pytest --device cuda

# Without PyTorch's cache, an overrun does not land in a neighbouring tensor.
gpu-sanitize:
	for tool in memcheck racecheck synccheck; do \
	  PYTORCH_NO_CUDA_MEMORY_CACHING=1 PYTHONPATH=$(GPU_SITE) compute-sanitizer --tool $$tool \
	    --error-exitcode 1 --kernel-name kns=bevops $(GPU_PYTHON) -m pytest --device cuda \
	    -k 'oracle or views or same_bits or sweep_matches' || exit; done

gpu-bench: DEVICE = cuda
gpu-bench:
	$(ON_GPU) -m bench $(BENCH_ARGS) --output build/gpu/results
