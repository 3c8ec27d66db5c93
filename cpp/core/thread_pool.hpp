// One pool for the whole library. The caller works too and tasks are claimed from a counter, so a
// worker that the system does not schedule delays nobody.
#pragma once

#include "core/function_ref.hpp"
#include "core/matrix.hpp"

namespace gramian {

int thread_count();
void set_thread_count(int count);

// The threads that a job started now would get. It may steer how work is divided, but never the
// order of a sum.
int available_threads();

// Runs task(0) ... task(count - 1) and rethrows the first exception. Tasks start in order, so one
// may wait for an earlier one. Nested calls, and calls that find the pool busy, use no workers.
void run_on_pool(Index count, FunctionRef<void(Index)> task);

// Returns once `ready` holds, passing checkpoints meanwhile.
void wait_until(FunctionRef<bool()> ready);

// Below this much work, counted in floating-point operations, waking a worker does not pay.
inline constexpr double kParallelWork = 1.5e6;
// The work of moving one entry through memory, in the same unit.
inline constexpr double kWorkPerEntry = 16;

template <class Task>
void parallel_for(Index count, double work, const Task& task) {
  if (work >= kParallelWork) return run_on_pool(count, task);
  for (Index i = 0; i < count; ++i) task(i);
}

// Runs task(begin, end) over [0, size) in ranges of `step`.
template <class Task>
void parallel_ranges(Index size, Index step, double work, const Task& task) {
  parallel_for(ceil_div(size, step), work,
               [&](Index i) { task(i * step, std::min(size, (i + 1) * step)); });
}

// Runs task(begin, end) over the rows of a pass that memory bounds.
template <class Task>
void parallel_rows(Index rows, Index cols, const Task& task) {
  const double work = kWorkPerEntry * double(rows) * double(cols);
  if (work < kParallelWork) return task(Index{0}, rows);
  // Large pieces keep two threads from faulting on the same huge page.
  const Index entries = std::clamp(rows * cols / 16, Index{1} << 14, Index{1} << 20);
  parallel_ranges(rows, round_up(ceil_div(entries, cols), 16), work, task);
}

}  // namespace gramian
