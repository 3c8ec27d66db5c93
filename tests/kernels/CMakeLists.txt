# test_pool, and test_<level> for each instruction set. Neither needs Python.
set(GRAMIAN_EMULATED_BITS "" CACHE STRING "A vector width to emulate, in place of GRAMIAN_ISAS")
if(GRAMIAN_EMULATED_BITS)
  set(gramian_levels emulated)
  set(gramian_flags_emulated
    -O1 -DXSIMD_WITH_EMULATED=1 -DGRAMIAN_EMULATED_BITS=${GRAMIAN_EMULATED_BITS})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(cpp ${PROJECT_SOURCE_DIR}/cpp)
file(GLOB core_sources CONFIGURE_DEPENDS ${cpp}/core/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS
  ${cpp}/blas/*.cpp ${cpp}/factor/*.cpp ${cpp}/spectral/*.cpp ${cpp}/batch/*.cpp)
file(GLOB test_sources CONFIGURE_DEPENDS test_*.cpp)
list(FILTER test_sources EXCLUDE REGEX "test_pool\\.cpp$")
set_source_files_properties(${test_sources} matrices.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_library(harness STATIC harness.cpp ${core_sources})
target_link_libraries(harness PUBLIC Threads::Threads)

add_executable(test_pool test_pool.cpp)
target_link_libraries(test_pool PRIVATE harness)

foreach(level IN LISTS gramian_levels)
  add_library(kernels_${level} STATIC ${kernel_sources})
  target_compile_options(kernels_${level} PUBLIC ${gramian_flags_${level}})
  target_precompile_headers(kernels_${level} PRIVATE ${cpp}/simd/precompiled.hpp)
  target_link_libraries(kernels_${level} PUBLIC harness xsimd)
  add_executable(test_${level} matrices.cpp ${test_sources})
  target_link_libraries(test_${level} PRIVATE kernels_${level})
endforeach()
