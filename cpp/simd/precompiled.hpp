// What nearly every kernel includes. Parsing it once for each instruction set halves a build.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "simd/vec.hpp"
