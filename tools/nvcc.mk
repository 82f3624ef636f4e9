# Compiles the CUDA sources with an old and a new nvcc from conda-forge. It needs no GPU, but
# micromamba, or CONDA=mamba or CONDA=conda.
NVCCS ?= 12.2 13
NVCC_ROOT ?= $(CURDIR)/build/toolkits
NVCC_SOURCES ?= $(shell find src -name '*.cu')
ARCHITECTURES_12.2 := 75;87;90
ARCHITECTURES_13 := 75;87;90;120

.PHONY: test-nvcc

test-nvcc: $(NVCCS:%=test-nvcc-%)

# nvcc refuses a host compiler that is newer than itself.
test-nvcc-%: $(NVCC_ROOT)/nvcc-%/.created
	$(NEED) g++-12 ninja-build libhwy-dev
	cmake -S . -B build/nvcc-$* -G Ninja -DBEVOPS_CUDA=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
	  -DCMAKE_CUDA_COMPILER=$(<D)/bin/nvcc -DCMAKE_CUDA_HOST_COMPILER=g++-12 \
	  -DCMAKE_CUDA_ARCHITECTURES='$(ARCHITECTURES_$*)'
	cmake --build build/nvcc-$* --target $(NVCC_SOURCES:%=CMakeFiles/bevops.dir/%.o) -- -k 0

# cuda-nvcc itself would bring a GCC of its own.
.PRECIOUS: $(NVCC_ROOT)/nvcc-%/.created
$(NVCC_ROOT)/nvcc-%/.created:
	$(CONDA) create --yes --quiet --prefix $(@D) --override-channels -c conda-forge \
	  cuda-version=$* cuda-nvcc-impl cuda-cudart-static cuda-cccl
	touch $@
