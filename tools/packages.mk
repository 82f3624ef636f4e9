# The wheels are built with conda-forge's compilers against glibc 2.28, so no container is needed.
DIST_PYTHONS ?= 3.10 3.11 3.12
DIST_CUDA ?= 12.9
DIST := $(CURDIR)/build/dist
MACHINE := $(shell uname -m)
CONDA_LINUX := linux-$(subst x86_64,64,$(MACHINE))
DIST_CXX = $(DIST)/$(1)/bin/$(MACHINE)-conda-linux-gnu-g++
DIST_TOOLKIT := $(DIST)/cuda-$(DIST_CUDA)

.PHONY: dist dist-source dist-cpu dist-cuda test-packages

dist: dist-source dist-cpu dist-cuda

dist-source: .venv/.group-packages
	python -m build --sdist

# ccache compiles the kernels once for all the wheels.
dist-cpu dist-cuda: export CMAKE_CXX_COMPILER_LAUNCHER = ccache
dist-cpu dist-cuda: export CMAKE_CUDA_COMPILER_LAUNCHER = ccache
dist-cpu dist-cuda: export CXX = $(call DIST_CXX,gcc)
dist-cpu dist-cuda: .venv/.group-packages | $(DIST)/gcc $(DIST_PYTHONS:%=$(DIST)/python-%) $(ONNXRUNTIME)

dist-cpu:
	$(foreach python,$(DIST_PYTHONS),$(call build_wheel,dist,BEVOPS_CUDA=OFF))

# CUDAARCHS narrows the GPUs that it has machine code for.
dist-cuda: export CUDACXX = $(DIST_TOOLKIT)/bin/nvcc
dist-cuda: export CUDAHOSTCXX = $(call DIST_CXX,cuda-$(DIST_CUDA))
dist-cuda: | $(DIST_TOOLKIT)
	$(foreach python,$(DIST_PYTHONS),$(call build_wheel,dist/cuda,BEVOPS_CUDA=ON BEVOPS_CUDA_LICENCE=$(DIST_TOOLKIT)/licences/cuda-cudart-static/LICENSE))

define build_wheel
$(NEED) ccache
rm -rf $(DIST)/wheel $(DIST)/cmake
pip --python $(DIST)/python-$(python)/bin/python wheel . --quiet --no-deps --wheel-dir $(DIST)/wheel -C build-dir=$(DIST)/cmake \
  $(addprefix -Ccmake.define.,$(2) hwy_ROOT=$(DIST)/gcc $(ONNXRUNTIME_HEADERS))
auditwheel repair --plat manylinux_2_28_$(MACHINE) --only-plat --wheel-dir $(1) $(DIST)/wheel/*.whl

endef

# conda's specs would put this folder into each library's search path.
$(DIST)/gcc: | .venv/.group-conda
	tools/conda-package $@ gxx_impl_$(CONDA_LINUX)=16 sysroot_$(CONDA_LINUX)=2.28 libhwy
	rm $@/lib/gcc/*/*/specs

# nvcc refuses a host compiler that is newer than itself.
$(DIST_TOOLKIT): | .venv/.group-conda
	tools/conda-package $@ gxx_impl_$(CONDA_LINUX)=14 sysroot_$(CONDA_LINUX)=2.28 cuda-version=$(DIST_CUDA) \
	  cuda-nvcc-impl cuda-cudart-static cuda-cccl

$(DIST)/python-%: | .venv/.group-conda
	tools/conda-package $@ python=$*

# It tests the wheels in dist/. One test has CMake download Highway: with no network, give
# HIGHWAY_SOURCE=folder.
test-packages: dist-cpu .venv/.group-conda
	$(NEED) git ninja-build pkg-config
	pytest --confcutdir=tests/packages tests/packages $(if $(HIGHWAY_SOURCE),--highway-source=$(HIGHWAY_SOURCE))
