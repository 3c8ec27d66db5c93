cmake_minimum_required(VERSION 3.24)
project(gramian LANGUAGES CXX)

set(GRAMIAN_ISAS "all" CACHE STRING "Instruction sets: all, native, or a list such as baseline,native")
option(GRAMIAN_WERROR "Treat warnings as errors" OFF)
option(GRAMIAN_KERNEL_TESTS "Build the programs of tests/kernels in place of the modules" OFF)
set(GRAMIAN_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${GRAMIAN_WERROR})

if(GRAMIAN_KERNEL_TESTS)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)  # only to locate xsimd
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()
find_package(Threads REQUIRED)
include(cpp/simd/levels.cmake)

include_directories(cpp)
if(MSVC)
  add_compile_options(/W3 /fp:precise /utf-8)
else()
  # A product is fused only where the source says so; see simd/vec.hpp.
  # batch/rows.hpp reads the same memory as scalars and as vectors.
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-strict-aliasing)
  # Code for a scalar or a vector combines its masks with &.
  add_compile_options($<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
  # GCC finds overflow in loops that cannot run, once a small size is a constant.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-aggressive-loop-optimizations>)
endif()

if(GRAMIAN_SANITIZE)
  add_compile_options(-fsanitize=${GRAMIAN_SANITIZE} -O1 -g1 -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GRAMIAN_SANITIZE})
  # Watching the scope of every vector keeps it out of the registers, and doubles the compile time.
  add_compile_options(-fno-sanitize-address-use-after-scope)
endif()

if(GRAMIAN_KERNEL_TESTS)
  add_subdirectory(tests/kernels)
  return()
endif()

# What has no vector loop compiles once, at baseline, and links into every module.
file(GLOB plain_sources CONFIGURE_DEPENDS cpp/core/*.cpp cpp/drivers/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "entry\\.cpp$")
add_library(shared OBJECT ${plain_sources} ${binding_sources})
target_link_libraries(shared PUBLIC pybind11::module Threads::Threads)
target_precompile_headers(shared PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)
set_source_files_properties(${plain_sources} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
# pybind11's own code takes seconds in every file, so bindings compile in groups. Their private
# names must therefore differ.
set_target_properties(shared PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # False alarms from pybind11's argument vector, in a function of more than six arguments.
  target_compile_options(shared PRIVATE -Wno-array-bounds)
endif()
target_compile_definitions(shared PRIVATE
  GRAMIAN_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER kernel_sources EXCLUDE REGEX "/cpp/(core|simd|drivers|bindings)/[^/]+$")
set_source_files_properties(cpp/bindings/entry.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
foreach(level IN LISTS gramian_levels)
  set(module _gramian_${level})
  python_add_library(${module} MODULE WITH_SOABI cpp/bindings/entry.cpp ${kernel_sources})
  target_compile_definitions(${module} PRIVATE GRAMIAN_ENTRY=PyInit_${module})
  target_compile_options(${module} PRIVATE ${gramian_flags_${level}})
  target_precompile_headers(${module} PRIVATE cpp/simd/precompiled.hpp)
  target_link_libraries(${module} PRIVATE shared xsimd)
  install(TARGETS ${module} DESTINATION gramian/_native)
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpp/simd/cpu.cpp)
target_link_libraries(_cpu PRIVATE xsimd)
install(TARGETS _cpu DESTINATION gramian/_native)
