# A toolchain file for Debian's cross-compilers. GRAMIAN_TARGET is aarch64 or x86_64.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES GRAMIAN_TARGET)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR ${GRAMIAN_TARGET})
set(CMAKE_CXX_COMPILER ${GRAMIAN_TARGET}-linux-gnu-g++)
# So that qemu needs no libraries of the other architecture.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
