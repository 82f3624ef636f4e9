# Cross-compiles for aarch64, and runs the C++ tests under qemu-user.
ARM_ROOT := $(CURDIR)/build/arm-root

.PHONY: test-arm

test-arm: $(ARM_ROOT)/.unpacked
	$(NEED) ninja-build g++-aarch64-linux-gnu qemu-user
	cmake --preset arm -DCMAKE_FIND_ROOT_PATH=$(ARM_ROOT)
	cmake --build build/arm
	ctest --test-dir build/arm --output-on-failure

$(ARM_ROOT)/.unpacked:
	tools/unpack-packages arm64 $(ARM_ROOT) libhwy-dev libhwy1 libgtest-dev libgmock-dev
	touch $@
