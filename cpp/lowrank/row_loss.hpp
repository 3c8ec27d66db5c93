// The losses of one row's entries, as a function of that row of U.
#pragma once

#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "learn/pointwise.hpp"
#include "lowrank/entries.hpp"
#include "lowrank/gather.hpp"

namespace gramian::lowrank {

// Alternating methods stall at a kink, so the hinge is Rennie and Srebro's smooth one.
inline Pointwise smooth_loss(LossSpec spec) {
  Pointwise loss(spec);
  if (loss.piecewise.stiffness == Piecewise::kHuge) loss.piecewise.stiffness = 1;
  return loss;
}

class RowLoss {
 public:
  // It can then serve any row of `rows`.
  RowLoss(std::span<const Term> terms, Range rows)
      : terms_(terms),
        longest_(longest(terms, rows)),
        scores_(longest_),
        curvatures_(longest_),
        moves_(longest_),
        trial_(longest_) {
    for (const Term& term : terms) losses_.push_back(smooth_loss(term.loss));
  }

  // Turns to row i at the point x. Returns the loss and adds its gradient.
  double start(Index i, const double* x, double* gradient) {
    row_ = i;
    Vec<double> value(0), curvature(0);
    for_blocks([&](const Block& b) {
      double slopes[kGatherBlock];
      gather_scores(b.term.other, b.at(), b.size, x, &scores_[b.place]);
      for_each_vector<double>(0, b.size, [&](Index e, auto lanes) {
        const auto point = b.loss_at(lanes.load(&scores_[b.place + e]), e, lanes);
        value += point.value, curvature += point.curvature;
        store(slopes + e, point.slope);
        store(&curvatures_[b.place + e], point.curvature);
        store(&moves_[b.place + e], Vec<double>(0));
      });
      add_combination(b.term.other, b.at(), b.size, slopes, gradient);
    });
    total_curvature = xsimd::reduce_add(curvature);
    return xsimd::reduce_add(value);
  }

  // Returns pᵀHp and adds Hp to `product`, unless that is null.
  double curve(const double* p, double* product) {
    Vec<double> sum(0);
    for_blocks([&](const Block& b) {
      double amounts[kGatherBlock];
      gather_scores(b.term.other, b.at(), b.size, p, &trial_[b.place]);
      for_each_vector<double>(0, b.size, [&](Index e, auto lanes) {
        const Vec<double> move = lanes.load(&trial_[b.place + e]);
        const Vec<double> amount = move * load(&curvatures_[b.place + e]);
        sum = mul_add(move, amount, sum);
        store(amounts + e, amount);
      });
      if (product) add_combination(b.term.other, b.at(), b.size, amounts, product);
    });
    return xsimd::reduce_add(sum);
  }

  // Adds a multiple of the last p of `curve` to the direction.
  void extend_direction(double amount) { add_scaled(moves_.data(), trial_.data(), size(), amount); }

  double value_along_direction(double step) const {
    Vec<double> value(0);
    for_blocks([&](const Block& b) {
      for_each_vector<double>(0, b.size, [&](Index e, auto lanes) {
        const Index at = b.place + e;
        value +=
            b.loss_at(lanes.load(&scores_[at]) + step * lanes.load(&moves_[at]), e, lanes).value;
      });
    });
    return xsimd::reduce_add(value);
  }

  void add_hessian(Matrix<double> h) const {
    const ScratchMatrix<double> rows(kHessianBlock, h.cols), weighted(kHessianBlock, h.cols);
    for_blocks(
        [&](const Block& b) {
          for (Index e = 0; e < b.size; ++e) {
            for_each_vector<double>(0, h.cols, [&](Index k, auto lanes) {
              const Vec<double> v = lanes.load(b.term.other.at(b.at()[e], k));
              lanes.store(rows.at(e, k), v);
              lanes.store(weighted.at(e, k), v * curvatures_[b.place + e]);
            });
          }
          gemm(h, Update::add, rows.top(b.size).transposed(), weighted.top(b.size));
        },
        kHessianBlock);
  }

  double total_curvature = 0;

 private:
  static constexpr Index kHessianBlock = 128;

  // Entries [first, first + size) of a term, which lie from `place` on in the arrays here.
  struct Block {
    const Term& term;
    const Pointwise& loss;
    Index first, size, place;

    const std::int32_t* at() const { return term.entries.columns + first; }

    // Weighted, and zero in the lanes past the end if the score is.
    template <class Lanes>
    GRAMIAN_INLINE LossPoint<Vec<double>> loss_at(Vec<double> s, Index e, Lanes lanes) const {
      static constexpr double kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1};
      const Entries& x = term.entries;
      const Vec<double> one = lanes.load(kOnes);
      const Vec<double> w = x.weights ? lanes.load(x.weights + first + e) : one;
      const auto point = loss.at(s + term.offset * one, lanes.load(x.values + first + e));
      const Vec<double> pull = term.background * s;
      return {w * point.value - 0.5 * pull * s, w * point.slope - pull,
              w * point.curvature - term.background * one};
    }
  };

  // With room for a whole vector past the end.
  static Index longest(std::span<const Term> terms, Range rows) {
    Index most = 0;
    for (Index i = rows.begin; i < rows.end; ++i) most = std::max(most, size_of(terms, i));
    return most + kLanes<double>;
  }
  static Index size_of(std::span<const Term> terms, Index i) {
    Index size = 0;
    for (const Term& term : terms) size += term.entries.count(i);
    return size;
  }
  Index size() const { return size_of(terms_, row_); }

  template <class Body>
  GRAMIAN_INLINE void for_blocks(const Body& body, Index most = kGatherBlock) const {
    Index place = 0;
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      const Index* const bounds = terms_[t].entries.starts + row_;
      for (Index first = bounds[0]; first < bounds[1]; first += most) {
        const Index size = std::min(most, bounds[1] - first);
        body(Block{terms_[t], losses_[t], first, size, place});
        place += size;
      }
    }
  }

  std::span<const Term> terms_;
  std::vector<Pointwise> losses_;
  Index row_ = 0, longest_;
  // Of each entry: its score, its loss's curvature, and its score's change along the direction and
  // along the last p.
  Scratch<double> scores_, curvatures_, moves_, trial_;
};

}  // namespace gramian::lowrank
