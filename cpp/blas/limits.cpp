#include "blas/limits.hpp"

#include <atomic>
#include <chrono>

#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

// Results end here, so that the compiler cannot drop the work.
std::atomic<double> sink{0.5};

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

double measure_fma_peak() {
  constexpr Index kSteps = 200'000;
  const Index tasks = 128 * thread_count();
  const double elapsed = seconds([&] {
    run_on_pool(tasks, [](Index) {
      const Vec<double> factor(0.5), offset(1 / (2 + std::abs(sink.load())));
      Tile<double, 3> tile;
      tile.for_each([&](int i, int j) { tile.v[i][j] = offset * double(3 * i + j); });
      for (Index step = 0; step < kSteps; ++step) {
        tile.for_each([&](int i, int j) { tile.v[i][j] = mul_add(tile.v[i][j], factor, offset); });
      }
      Vec<double> total(0);
      tile.for_each([&](int i, int j) { total += tile.v[i][j]; });
      sink = xsimd::reduce_add(total);
    });
  });
  return 2.0 * double(tasks * kSteps * kTileRows * 3 * kLanes<double>) / elapsed;
}

double measure_read_bandwidth(std::span<const double> data) {
  return double(data.size_bytes()) / seconds([&] {
           parallel_rows(std::ssize(data), 1, [&](Index begin, Index end) {
             sink = double(all_finite(data.data() + begin, end - begin));
           });
         });
}

}  // namespace gramian
