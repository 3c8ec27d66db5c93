// What this machine can do at best, as a yardstick for the benchmarks.
#pragma once

#include <span>

namespace gramian {

// float64 operations per second of multiply-adds in registers, on all threads.
double measure_fma_peak();

// Bytes per second of one pass over `data`, on all threads.
double measure_read_bandwidth(std::span<const double> data);

}  // namespace gramian
