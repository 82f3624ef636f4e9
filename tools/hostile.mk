# Long checks, apart from `make test`. docs/develop/testing.md says what each covers.
CALLS ?= 100000

.PHONY: fuzz test-threads test-scale test-libtorch

fuzz: sanitized
	build/sanitized/tests/fuzz/bevops_fuzz cpu $(CALLS) & cpu=$$!; \
	  ASAN_OPTIONS=detect_stack_use_after_return=0 build/sanitized/tests/fuzz/bevops_fuzz cuda $(CALLS); cuda=$$?; wait $$cpu && exit $$cuda

# ThreadSanitizer cannot follow threads that start after a fork, or the widest address randomisation.
test-threads: .venv/.group-build
	$(NEED) libgtest-dev libgmock-dev
	cmake --preset sanitized -B build/threads -DBEVOPS_CUDA=OFF \
	  -DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=thread -DHWY_COMPILE_ONLY_STATIC'
	cmake --build build/threads --target bevops_tests
	setarch -R build/threads/tests/bevops_tests --gtest_brief=1 --gtest_filter='-*Forked*'

test-scale: .venv/.bevops .venv/.group-test
	pytest tests/scale

test-libtorch: .venv/.bevops .venv/.group-test
	pytest tests/libtorch/test_aotinductor.py
