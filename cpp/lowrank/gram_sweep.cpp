// Rows are copied into a panel, a coordinate to a line. The slopes of a few coordinates are found
// together, as a tile of a product; then each moves in turn and corrects the slopes after it.
#include "lowrank/gram_sweep.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "simd/lanes.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr int kGroup = 4, kVectors = kVectorRegisters / 8;
constexpr Index kWidth = kVectors * kLanes<double>;

}  // namespace

struct GramSweep::Panel {
  double *rows, *targets;
  V moved[kVectors], length[kVectors];  // squared, as the last sweep left them
};

GramSweep::GramSweep(ConstMatrix<double> gram, const SweepRule& rule)
    : rule_(rule),
      size_(gram.rows),
      padded_(round_up(size_, kGroup)),
      order_(padded_),
      gram_(padded_ * padded_),
      curvatures_(padded_),
      steps_(padded_),
      thresholds_(padded_) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::copy(rule.order, order_.begin());
  for (Index t = 0; t < size_; ++t) {
    const Index j = order_[t];
    for (Index l = 0; l < size_; ++l) gram_[t * padded_ + l] = gram(j, l);
    curvatures_[t] = gram_[t * padded_ + j] += rule.l2;
    const bool is_curved = curvatures_[t] > std::numeric_limits<double>::min();
    steps_[t] = is_curved ? 1 / curvatures_[t] : 0;
    thresholds_[t] = is_curved || rule.l1 == 0 ? rule.l1 * steps_[t] : kLargest<double>;
  }
}

template <bool IsNonnegative>
void GramSweep::sweep(Panel& panel) const {
  const auto at = [](double* lines, Index j, int v) {
    return lines + j * kWidth + v * kLanes<double>;
  };
  double* const rows = panel.rows;
  repeat<kVectors>([&](int v) { panel.moved[v] = panel.length[v] = V(0); });
  for (Index t = 0; t < padded_; t += kGroup) {
    const Index* const group = &order_[t];
    const double* const gram = &gram_[t * padded_];
    V descent[kGroup][kVectors];
    repeat<kGroup>([&](int g) GRAMIAN_INLINE_LAMBDA {
      repeat<kVectors>([&](int v) { descent[g][v] = load(at(panel.targets, group[g], v)); });
    });
    for (Index l = 0; l < size_; ++l) {
      repeat<kGroup>([&](int g) GRAMIAN_INLINE_LAMBDA {
        const V entry(gram[g * padded_ + l]);
        repeat<kVectors>([&](int v) {
          descent[g][v] = neg_mul_add(entry, load(at(rows, l, v)), descent[g][v]);
        });
      });
    }
    repeat<kGroup>([&](int g) GRAMIAN_INLINE_LAMBDA {
      const V step(steps_[t + g]), threshold(thresholds_[t + g]), curvature(curvatures_[t + g]);
      repeat<kVectors>([&](int v) GRAMIAN_INLINE_LAMBDA {
        const V old = load(at(rows, group[g], v)), free = mul_add(descent[g][v], step, old);
        const V clipped = IsNonnegative ? free : xsimd::max(free, -threshold);
        const V moved = free - xsimd::min(clipped, threshold), change = moved - old;
        store(at(rows, group[g], v), moved);
        panel.moved[v] = mul_add(curvature * change, change, panel.moved[v]);
        panel.length[v] = mul_add(curvature * moved, moved, panel.length[v]);
        GRAMIAN_UNROLL
        for (int later = g + 1; later < kGroup; ++later) {
          const V entry(gram[later * padded_ + group[g]]);
          descent[later][v] = neg_mul_add(entry, change, descent[later][v]);
        }
      });
    });
  }
}

SweepOutcome GramSweep::improve(Matrix<double> rows, ConstMatrix<double> targets) const {
  const Scratch<double> space(2 * padded_ * kWidth, 0.0);
  Panel panel{space.data(), space.data() + padded_ * kWidth, {}, {}};
  SweepOutcome outcome;
  Index work = 0;
  for (Index first = 0; first < rows.rows; first += kWidth) {
    const Index count = std::min(kWidth, rows.rows - first);
    const auto view = [&](double* lines) { return Matrix<double>{lines, count, size_, 1, kWidth}; };
    if (count < kWidth && first > 0) std::ranges::fill(space, 0.0);
    copy(rows.row_range(first, first + count), view(panel.rows));
    copy(targets.row_range(first, first + count), view(panel.targets));

    V enough[kVectors];
    Index unsettled = count;
    for (Index pass = 0; pass < rule_.most_sweeps && unsettled > 0; ++pass) {
      rule_.is_nonnegative ? sweep<true>(panel) : sweep<false>(panel);
      unsettled = 0;
      for (int v = 0; v < kVectors; ++v) {
        if (pass == 0) {
          outcome.movement += xsimd::reduce_add(panel.moved[v]);
          enough[v] = panel.moved[v] * (rule_.slowdown * rule_.slowdown);
        }
        const V allowed = mul_add(panel.length[v], V(rule_.tolerance * rule_.tolerance), enough[v]);
        unsettled += std::popcount(lanes::bits(panel.moved[v] > allowed));
      }
      if ((work += padded_ * padded_) > 1 << 20) work = 0, checkpoint();
    }
    outcome.unsettled += unsettled;
    copy(view(panel.rows), rows.row_range(first, first + count));
  }
  return outcome;
}

SweepOutcome sweep_rows(Matrix<double> rows, ConstMatrix<double> gram, ConstMatrix<double> targets,
                        const SweepRule& rule) {
  const GramSweep sweep(gram, rule);
  const Index step = round_up(ceil_div(std::max<Index>(rows.rows, 1), 64), kWidth);
  List<SweepOutcome> parts(ceil_div(rows.rows, step));
  const double sweeps = double(std::min<Index>(rule.most_sweeps, 8));
  const double work =
      double(rows.size()) * (2 * double(rows.cols + 8) * sweeps + 3 * kWorkPerEntry);
  parallel_ranges(rows.rows, step, work, [&](Index begin, Index end) {
    parts[begin / step] = sweep.improve(rows.row_range(begin, end), targets.row_range(begin, end));
  });
  SweepOutcome total;
  for (const SweepOutcome& part : parts) total += part;
  return total;
}

}  // namespace gramian
