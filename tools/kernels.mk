# The C++ tests of tests/kernels, and the sanitizers. docs/testing.md describes each target.
.PHONY: test-kernels test-arm test-x86 test-emulated sanitize sanitize-quick \
	sanitize-kernels sanitize-pool sanitize-threads sanitize-python

PYTEST_ARGS ?=

WITH_TOOLS := PATH="$(abspath $(BIN)):$$PATH"
MEMORY_SANITIZERS := address,undefined,float-cast-overflow
# Without address randomization, of which new kernels have more than GCC 12's sanitizers allow for.
# Leaks are not sought: CPython has its own, and the search needs ptrace.
SANITIZED := env ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 \
	$$(setarch -R true 2>/dev/null && echo setarch -R)

# $(call build_tests,folder,CMake options[,program]) builds into build/folder/bin.
define build_tests
rm -rf build/$(1)/bin
$(WITH_TOOLS) cmake -S . -B build/$(1) -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	-DGRAMIAN_KERNEL_TESTS=ON -DPython_EXECUTABLE="$(abspath $(BIN))/python" $(2)
$(WITH_TOOLS) cmake --build build/$(1) --target $(or $(3),all) -- --quiet
endef

# $(call run_tests,folder[,launcher])
run_tests = for program in build/$(1)/bin/*; do echo "== $$program" && $(2) $$program || exit 1; done

test-kernels: .venv/tools
	$(call build_tests,kernels,-DGRAMIAN_ISAS=$(GRAMIAN_ISAS) -DGRAMIAN_WERROR=$(GRAMIAN_WERROR))
	$(call run_tests,kernels)

test-emulated: .venv/tools
	$(call build_tests,emulated,-DGRAMIAN_EMULATED_BITS=512 -DGRAMIAN_WERROR=$(GRAMIAN_WERROR))
	$(call run_tests,emulated)

CROSS := --toolchain tools/cross.cmake -DGRAMIAN_WERROR=$(GRAMIAN_WERROR)

test-arm: .venv/tools
	$(call build_tests,arm,$(CROSS) -DGRAMIAN_TARGET=aarch64 -DGRAMIAN_ISAS=neon)
	$(call run_tests,arm,qemu-aarch64 -cpu cortex-a72)

# qemu does not run AVX-512.
test-x86: .venv/tools
	$(call build_tests,x86,$(CROSS) -DGRAMIAN_TARGET=x86_64 -DGRAMIAN_ISAS="baseline;avx2")
	$(call run_tests,x86,qemu-x86_64 -cpu max)

sanitize: sanitize-quick sanitize-threads sanitize-python
sanitize-quick: sanitize-pool sanitize-kernels

sanitize-pool: .venv/tools
	$(call build_tests,sanitize-pool,-DGRAMIAN_SANITIZE=thread,test_pool)
	$(call run_tests,sanitize-pool,$(SANITIZED))

sanitize-kernels: .venv/tools
	$(call build_tests,sanitize-kernels,-DGRAMIAN_ISAS=baseline -DGRAMIAN_SANITIZE=$(MEMORY_SANITIZERS))
	$(call run_tests,sanitize-kernels,$(SANITIZED))

sanitize-threads: .venv/tools
	$(call build_tests,sanitize-threads,-DGRAMIAN_ISAS=native -DGRAMIAN_SANITIZE=thread)
	$(SANITIZED) $$(ls build/sanitize-threads/bin/* | grep -v pool) threads

# The interpreter is not instrumented, so it is given the sanitizer's library first, and the C++
# one for the sanitizer to find its exception handling in.
sanitize-python: install
	$(WITH_TOOLS) GRAMIAN_WERROR=OFF pip install --quiet --no-build-isolation --no-deps --upgrade \
		--target build/sanitize-python/site --config-settings=build-dir=build/sanitize-python/cmake \
		--config-settings=install.strip=false \
		--config-settings=cmake.define.GRAMIAN_SANITIZE=$(MEMORY_SANITIZERS) .
	$(SANITIZED) env PYTHONPATH="$(CURDIR)/build/sanitize-python/site" \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/python -m pytest -q --capture=sys -m "not upstream" $(PYTEST_ARGS)
