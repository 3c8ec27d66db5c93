#include "cluster/rough.hpp"

#include <atomic>

#include "blas/copy.hpp"
#include "cluster/metric.hpp"
#include "core/thread_pool.hpp"

namespace gramian::cluster {
namespace {

using Floats = Vec<float>;
constexpr Index kWidth = kLanes<float>;
constexpr float kTiny = 0x1p-100f;  // covers underflow
constexpr float kInfinity = std::numeric_limits<float>::infinity();

}  // namespace

RoughRows::RoughRows(const PlainRows& exact_, Metric metric)
    : exact(exact_), metric_(metric), shifts_(exact.is_sparse() ? 0 : exact.cols + kWidth) {
  Index terms = dense_roundings(exact.cols);
  if (exact.is_sparse()) {
    terms = 0;
    for (Index i = 0; i < exact.rows; ++i) {
      terms = std::max(terms, exact.starts[i + 1] - exact.starts[i]);
    }
  }
  // Rounding is relative to (‖x‖ + ‖c‖)² ≤ (2 ‖x‖ + ‖x - c‖)² ≤ 5 (‖x‖² + ‖x - c‖²).
  doubt_ = 6 * float(terms + 8) * 0x1p-24f;
}

float RoughRows::convert(const Frame& frame) {
  bool is_in_place = !exact.is_sparse() && exact.dense.holds<float>() && frame.scale > 0x1p-100 &&
                     frame.scale < 0x1p100;
  for (Index c = 0; is_in_place && c < exact.cols; ++c) {
    const double shift = -frame.origin[c] * frame.scale;
    is_in_place = std::abs(shift) < 0x1p100 && (shifts_[c] = float(shift)) == shift;
  }
  if (is_in_place) {
    copy_.reset();
    view_ = {exact.dense.as<float>().data, shifts_.data(), float(frame.scale), exact.cols};
  } else {
    std::ranges::fill(shifts_, 0.0f);
    view_ = {copy_.emplace(exact.entries()).data(), shifts_.data(), 1, exact.cols};
  }
  std::atomic<float> largest = 0;
  parallel_rows(exact.rows, exact.width() + 1, [&](Index begin, Index end) {
    const float sum = convert_range(frame, {begin, end}), own = std::isnan(sum) ? kInfinity : sum;
    for (float seen = largest; own > seen && !largest.compare_exchange_weak(seen, own);) {
    }
  });
  return largest;
}

// Returns the sum of the magnitudes.
float RoughRows::convert_range(const Frame& frame, Range rows) const {
  if (exact.is_sparse()) {
    const Index first = exact.starts[rows.begin], n = exact.starts[rows.end] - first;
    float* const to = copy_->data() + (first - exact.starts[0]);
    for (Index e = 0; e < n; ++e) to[e] = float(exact.values[first + e] * frame.scale);
    return sum_abs(to, n);
  }
  const Index run = std::ssize(frame.origin), last = rows.end * exact.cols;
  const Scratch<float> shifts(copy_ ? 0 : run);
  for (Index e = 0; e < std::ssize(shifts); ++e) shifts[e] = float(-frame.origin[e] * frame.scale);
  float total = 0;
  for (Index first = rows.begin * exact.cols; first < last; first += run) {
    const Index n = std::min(run, last - first);
    if (copy_) {
      float* const to = copy_->data() + first;
      exact.read(0, [&](auto* from) { shift_and_round(from + first, frame, n, to); });
      total += sum_abs(to, n);
    } else {
      total += fold_sum<float>(n, [&](Floats sum, Index e, auto part) {
        return sum + abs(mul_add(part.load(view_.values + first + e), Floats(view_.factor),
                                 part.load(&shifts[e])));
      });
    }
  }
  return total;
}

void RoughRows::score(const Index* rows, const Centres& centres, Index count,
                      const Scores& out) const {
  if (exact.is_sparse()) {
    score_sparse(exact, view_.values, rows, centres, count, out);
  } else {
    score_dense(view_, rows, centres, count, out);
  }
  const bool is_squared = metric_ == Metric::squared;
  if (!is_squared && !exact.is_sparse()) return;
  for (Index r = 0; r < kBatch; r += kWidth) {
    const Floats size = is_squared ? load(out.to_origin() + r) : Floats(0);
    for (Index j = 0; j < count; ++j) {
      store(out.to_centre(j) + r, load(out.to_centre(j) + r) + (size + centres.rough_sizes[j]));
    }
  }
}

Index RoughRows::task_rows(Index centres) const {
  const Index most = std::min<Index>(8192, Index(2e8 / work(centres)) + 1);
  return round_up(std::min(most, std::max<Index>(ceil_div(exact.rows, 32), 128)), kBatch);
}

void RoughRows::find_nearest(const Index* rows, Index count, const Centres& centres,
                             const Scores& scores, Label* labels, float* slacks) const {
  using Labels = xsimd::batch<Label, Arch>;
  score(rows, centres, centres.count, scores);
  for (Index r = 0; r < count; r += kWidth) {
    Floats best = load(scores.to_centre(0) + r), second(kLargest<float> / 4);
    Labels label(0);
    for (Index j = 1; j < centres.count; ++j) {
      const Floats found = load(scores.to_centre(j) + r);
      label = xsimd::select(xsimd::batch_bool_cast<Label>(found < best), Labels(Label(j)), label);
      second = min(second, max(best, found));
      best = min(best, found);
    }
    const Floats size = load(scores.to_origin() + r), floor = size * doubt_ + kTiny;
    const Floats upper = mul_add(best, Floats(1 + doubt_), floor);
    const Floats lower = second * (1 - doubt_) - floor;
    const auto is_sure = (upper < lower) & (size < Floats(0x1p100f));
    const Floats slack = metric_ == Metric::squared ? sqrt(lower) - sqrt(upper) : lower - upper;
    store(slacks + r, xsimd::select(is_sure, slack, Floats(0)));
    label.store_unaligned(labels + r);
    for (unsigned open = lanes::bits(!is_sure); open; open &= open - 1) {
      const Index lane = std::countr_zero(open);
      if (r + lane >= count) break;
      const bool is_bounded = doubt_ < 0.5f && scores.to_origin()[r + lane] < 0x1p100f;
      const float limit =
          is_bounded ? lanes::unpack((upper + floor) / (1 - doubt_))[lane] : kInfinity;
      labels[r + lane] = settle(rows[r + lane], centres, scores.to_centre(0) + r + lane, limit);
    }
  }
}

// The nearest of the centres whose scores do not rule them out.
Label RoughRows::settle(Index row, const Centres& centres, const float* scores, float limit) const {
  Label label = 0;
  double least = kInfinity;
  for (Index j = 0; j < centres.count; ++j) {
    if (scores[j * kBatch] > limit) continue;
    const double distance = centres.distance(exact, row, j);
    if (distance < least) least = distance, label = Label(j);
  }
  return label;
}

}  // namespace gramian::cluster
