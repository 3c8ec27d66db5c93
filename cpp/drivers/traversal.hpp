// How a driver goes through a stack.
#pragma once

#include <optional>

#include "batch/batch.hpp"
#include "blas/copy.hpp"
#include "core/thread_pool.hpp"
#include "core/workspace.hpp"
#include "drivers/job.hpp"

namespace gramian::drivers {

// Calls body.operator()<T>() with the job's precision.
template <class Body>
void with_precision(const Job& job, const Body& body) {
  if (job.precision == Dtype::float32) return body.template operator()<float>();
  body.template operator()<double>();
}

// Runs task(begin, end) over a stack of matrices that cost about as much as factoring `a` and
// solving for `extra` columns. Threads take whole matrices unless there are few and they are large.
inline void for_each_share(const Stack& a, Index extra, FunctionRef<void(Index, Index)> task) {
  const Index count = a.count();
  if (count == 1) return task(0, 1);
  const double entries = double(a.first.rows) * double(a.first.cols + extra);
  const double each =
      entries * (5 * kWorkPerEntry + double(std::min(a.first.rows, a.first.cols))) + 100;
  if (each > 1e8 && count < 4 * available_threads()) return task(0, count);
  const auto step = Index(std::clamp(double(count) / 16, 1e5 / each, 2e7 / each)) + 1;
  const bool in_lanes = a.first.rows <= batch::kMostTallRows;
  parallel_ranges(count, in_lanes ? round_up(step, 16) : step, each * double(count), task);
}

// Runs general(index) for each matrix.
inline void for_each_matrix(const Stack& a, Index extra, FunctionRef<void(Index)> general) {
  for_each_share(a, extra, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) general(i);
  });
}

// The same, but small matrices go to the lanes first.
inline void for_each_matrix(const Stack& a, Index extra, FunctionRef<void(batch::Share)> in_lanes,
                            FunctionRef<void(Index)> general) {
  if (a.first.size() == 0 || std::max({a.first.rows, a.first.cols, extra}) > batch::kMostRows) {
    return for_each_matrix(a, extra, general);
  }
  for_each_share(a, extra, [&](Index begin, Index end) { in_lanes({begin, end, general}); });
}

// Has compute(view) write a result, by way of scratch memory if the result's type is not T.
template <Real T, class Compute>
void produce(AnyMatrix result, const Compute& compute) {
  if (result.holds<T>()) return compute(result.as<T>());
  const ScratchMatrix<T> staged(result.rows, result.cols);
  compute(staged.view());
  copy_out(staged.view(), result);
}

// Has change(view) turn a copy of `source` into the result.
template <Real T, class Change>
void transform(AnyMatrix source, AnyMatrix result, const Change& change) {
  produce<T>(result, [&](Matrix<T> view) {
    copy(source, view);
    change(view);
  });
}

// Calls use(view) with `a` as type T, which takes a copy only if it holds another.
template <Real T, class Use>
void consume(AnyMatrix a, const Use& use) {
  if (a.holds<T>()) return use(a.as<const T>());
  const ScratchMatrix<T> converted(a.rows, a.cols);
  copy<T>(a, converted);
  use(ConstMatrix<T>(converted));
}

inline void set_numbers(AnyMatrix column, std::initializer_list<double> values) {
  column.write([&]<class T>(Matrix<T> out) {
    for (Index i = 0; const double value : values) out(i++, 0) = T(value);
  });
}

inline void set_indices(AnyMatrix column, std::span<const Index> values) {
  for (Index i = 0; const Index value : values)
    column.as<std::int32_t>()(i++, 0) = std::int32_t(value);
}

}  // namespace gramian::drivers
