// With scores S = W Vᵀ, the gradient of the β-divergence is push − pull, where
//
//   pull = (X ∘ S^(β−2)) V,   push = S^(β−1) V,
//
// and W ∘ (pull / push)^γ does not raise it (Févotte and Idier). A gap adds to neither.
#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/tile.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "lowrank/gather.hpp"
#include "lowrank/nmf_update.hpp"

namespace gramian::nmf {
namespace {

using V = Vec<double>;
constexpr Index kStrip = kTileCols<double>, kChunk = 64;

bool is_plain_counts(const Side& side) { return side.model.beta == 1 && side.survey.missing == 0; }

// The I-divergence of a sparse X. Its push is the same in every row, so only entries cost anything.
double step_sparse(const Side& side, Matrix<double> rows, ConstMatrix<double> other, bool measures,
                   bool moves) {
  const Samples& x = side.x;
  const Vector push = column_sums(other);
  const Index width = rows.row_stride;
  return sum_over_rows(x, double(12 * width + 100), double(30 * width), [&](Range range) {
    const Scratch<double> pull(width);
    V loss(0);
    for (Index i = range.begin; i < range.end; checkpoint_at(i++)) {
      double* const w = rows.at(i, 0);
      for (Index j = 0; j < width; j += kLanes<double>) {
        store(&pull[j], V(0));
        loss = mul_add(load(w + j), load(&push[j]), loss);
      }
      for (Index first = x.starts[i]; first < x.starts[i + 1]; first += lowrank::kGatherBlock) {
        const Index count = std::min(lowrank::kGatherBlock, x.starts[i + 1] - first);
        double ratios[lowrank::kGatherBlock];
        lowrank::gather_scores(padded(other), x.columns + first, count, w, ratios);
        for_each_vector<double>(0, count, [&](Index e, auto lanes) GRAMIAN_INLINE_LAMBDA {
          const V value = lanes.load(x.values + first + e);
          const V ratio = value / (lanes.load(ratios + e) + kLeastScore);
          store(ratios + e, ratio);
          if (measures) loss += surprise(value, ratio) - value;
        });
        lowrank::add_combination(padded(other), x.columns + first, count, ratios, pull.data());
      }
      if (moves) rescale(w, pull.data(), push.data(), width, side);
    }
    return xsimd::reduce_add(loss);
  });
}

// These replace scores by the terms of the pull, and return any divergence.
double count_terms(const double* x, double* scores, Index size, bool measures) {
  V loss(0);
  for (Index e = 0; e < size; e += kLanes<double>) {
    const V value = load(x + e), score = load(scores + e), ratio = value / (score + kLeastScore);
    store(scores + e, ratio);
    if (measures) loss += surprise(value, ratio) + (score - value);
  }
  return xsimd::reduce_add(loss);
}

GRAMIAN_NOINLINE V logarithm(V x) { return xsimd::log(xsimd::max(x, V(1e-300))); }
GRAMIAN_NOINLINE V power(V x, double exponent) {
  if (exponent == 0.5) return xsimd::sqrt(x);
  if (exponent == -0.5) return 1 / xsimd::sqrt(x);
  return exponent == 2 ? x * x : xsimd::exp(logarithm(x) * exponent);
}

double general_terms(double beta, const double* x, double* scores, double* pushes, Index size,
                     bool measures) {
  V loss(0);
  for (Index e = 0; e < size; e += kLanes<double>) {
    const V raw = load(x + e), s = load(scores + e) + kLeastScore;
    const auto is_gap = raw != raw;
    const V value = xsimd::select(is_gap, s, raw), ratio = beta == 2 ? V(0) : value / s;
    const V weight = beta == 2 ? s : beta == 1 ? V(1) : beta == 0 ? 1 / s : power(s, beta - 1);
    store(pushes + e, xsimd::select(is_gap, V(0), weight));
    store(scores + e, xsimd::select(is_gap, V(0), beta == 2 ? value : weight * ratio));
    if (!measures) continue;
    if (beta == 2) {
      loss += 0.5 * (value - s) * (value - s);
    } else if (beta == 1) {
      loss += value * logarithm(ratio) + (s - value);
    } else if (beta == 0) {
      loss += (ratio - 1) - logarithm(ratio);
    } else {
      const V own = xsimd::select(value > V(0), power(value, beta), V(0));
      const V term = (own + weight * ((beta - 1) * s - beta * value)) * (1 / (beta * (beta - 1)));
      loss += xsimd::select(is_gap, V(0), term);
    }
  }
  return xsimd::reduce_add(loss);
}

// X in strips of rows, a row to a SIMD lane. A chunk of a strip's scores is formed, turned into
// terms and multiplied by V while it is in the L1 cache, so the scores are never stored.
class Strips {
 public:
  // A sparse X is spread out a strip at a time.
  Strips(const Side& side, bool is_reused) : side_(side), count_(ceil_div(side.x.rows, kStrip)) {
    const Samples& x = side.x;
    if (x.is_sparse() || !is_reused) return;
    packed_.emplace(count_ * kStrip * x.cols);
    parallel_for(count_, kWorkPerEntry * double(x.entries()),
                 [&](Index s) { pack(s, &(*packed_)[s * kStrip * x.cols]); });
    parts_ = std::clamp<Index>(x.cols / 1024, 1, ceil_div(32, count_));
  }

  double step(Matrix<double> rows, ConstMatrix<double> other, bool measures, bool moves) const {
    const Index size = rows.cols * kStrip, depth = other.rows, tasks = count_ * parts_;
    const Vector totals = is_plain_counts(side_) ? column_sums(other) : Vector();
    const Scratch<double> losses(tasks), shared(parts_ > 1 ? tasks * 2 * size : 0);
    const double work = double(side_.x.rows) * double(depth) * double(4 * rows.cols + 60);
    const auto finish = [&](Index s, double* panel, double* sums) {
      for (Index j = 0; j < rows.cols && !totals.empty(); ++j)
        std::fill_n(sums + size + j * kStrip, kStrip, totals[j]);
      rescale(panel, sums, sums + size, size, side_);
      copy(lanes_of(s, panel, rows.cols), rows_of(s, rows));
    };
    parallel_for(tasks, work, [&](Index t) {
      const Index s = t / parts_, p = t % parts_;
      const Scratch<double> own(3 * size, 0.0);
      double* const sums = parts_ > 1 ? &shared[t * 2 * size] : &own[size];
      copy(rows_of(s, rows), lanes_of(s, own.data(), rows.cols));
      losses[t] = add_terms(s, {depth * p / parts_, depth * (p + 1) / parts_}, own.data(), other,
                            moves ? sums : nullptr, measures);
      if (moves && parts_ == 1) finish(s, own.data(), sums);
      if (depth * rows.cols > 4096 || t % 64 == 63) checkpoint();
    });
    for (Index s = 0; s < count_ && parts_ > 1 && moves; ++s) {
      const Scratch<double> panel(size, 0.0);
      double* const sums = &shared[s * parts_ * 2 * size];
      for (Index p = 1; p < parts_; ++p) add_scaled(sums, sums + p * 2 * size, 2 * size, 1.0);
      copy(rows_of(s, rows), lanes_of(s, panel.data(), rows.cols));
      finish(s, panel.data(), sums);
    }
    return std::accumulate(losses.begin(), losses.end(), 0.0);
  }

 private:
  Index height(Index s) const { return std::min(kStrip, side_.x.rows - s * kStrip); }
  Matrix<double> rows_of(Index s, Matrix<double> rows) const {
    return rows.block(s * kStrip, 0, height(s), rows.cols);
  }
  Matrix<double> lanes_of(Index s, double* lines, Index count) const {
    return {lines, height(s), count, 1, kStrip};
  }

  // Spare lanes add nothing to the divergence.
  void pack(Index s, double* lines) const {
    if (height(s) < kStrip)
      std::fill_n(lines, kStrip * side_.x.cols, is_plain_counts(side_) ? 0 : kNaN<double>);
    side_.x.load(s * kStrip, lanes_of(s, lines, side_.x.cols));
  }

  // Writes the pull and then the push of some columns to any `sums`, and returns any divergence.
  double add_terms(Index s, Range columns, const double* panel, ConstMatrix<double> other,
                   double* sums, bool measures) const {
    const Index k = other.cols, extent = kStrip * other.rows;
    const Scratch<double> spread(packed_ ? 0 : extent);
    if (!packed_) pack(s, spread.data());
    const double* const lines = packed_ ? &(*packed_)[s * extent] : spread.data();
    const bool is_plain = is_plain_counts(side_);
    alignas(kCacheLine) double pulls[kChunk * kStrip], pushes[kChunk * kStrip];
    double loss = 0;
    for (Index first = columns.begin; first < columns.end; first += kChunk) {
      const ConstMatrix<double> v = other.row_range(first, std::min(first + kChunk, columns.end));
      const double* const x = lines + first * kStrip;
      multiply(as_rows(pulls, v.rows, kStrip), v, as_rows(panel, k, kStrip));
      loss += is_plain
                  ? count_terms(x, pulls, v.rows * kStrip, measures)
                  : general_terms(side_.model.beta, x, pulls, pushes, v.rows * kStrip, measures);
      const auto add = [&](double* to, const double* terms) {
        gemm(as_rows(to, k, kStrip), first == columns.begin ? Update::assign : Update::add,
             v.transposed(), as_rows(terms, v.rows, kStrip));
      };
      if (sums) add(sums, pulls);
      if (sums && !is_plain) add(sums + k * kStrip, pushes);
    }
    return loss;
  }

  const Side& side_;
  const Index count_;
  Index parts_ = 1;  // of each strip, where strips are too few to share out
  std::optional<Scratch<double>> packed_;
};

class MultiplicativeUpdate final : public RowUpdate {
 public:
  explicit MultiplicativeUpdate(const Side& side) : side_(side), strips_(side, true) {}

  double improve(Matrix<double> rows, ConstMatrix<double> other, bool measures) override {
    const double penalty = measures ? penalty_of(rows, side_.penalty) : 0;
    if (side_.x.is_sparse() && is_plain_counts(side_))
      return penalty + step_sparse(side_, rows, other, measures, true);
    return penalty + strips_.step(rows, other, measures, true);
  }

 private:
  const Side& side_;
  const Strips strips_;
};

}  // namespace

// Zeros stay zero, and the rest stay clear of underflow, from where they could not come back.
void rescale(double* entries, const double* pull, const double* push, Index size,
             const Side& side) {
  const double beta = side.model.beta;
  const double gamma = beta < 1 ? 1 / (2 - beta) : beta > 2 ? 1 / (beta - 1) : 1;
  const V l1(side.penalty.l1), l2(side.penalty.l2), least(side.least_entry);
  for (Index e = 0; e < size; e += kLanes<double>) {
    const V old = load(entries + e), down = mul_add(l2, old, load(push + e) + l1);
    V factor = xsimd::select(down > V(0), load(pull + e) / down, V(0));
    if (gamma != 1) factor = power(factor, gamma);
    store(entries + e, xsimd::select(old > V(0), xsimd::max(old * factor, least), V(0)));
  }
}

std::unique_ptr<RowUpdate> multiplicative_update(const Side& side) {
  return std::make_unique<MultiplicativeUpdate>(side);
}

double divergence_of(const Side& side, ConstMatrix<double> rows, ConstMatrix<double> other) {
  const Matrix<double> unmoved{const_cast<double*>(rows.data), rows.rows, rows.cols,
                               rows.row_stride, 1};
  if (side.x.is_sparse() && is_plain_counts(side))
    return step_sparse(side, unmoved, other, true, false);
  return Strips(side, false).step(unmoved, other, true, false);
}

}  // namespace gramian::nmf
