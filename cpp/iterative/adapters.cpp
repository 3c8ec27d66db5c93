#include "iterative/adapters.hpp"

#include "blas/gemv.hpp"
#include "blas/vector.hpp"
#include "iterative/basis.hpp"
#include "iterative/pieces.hpp"

namespace gramian {
namespace {

// B = A - u vᵀ, where u is all ones and v the means. The transpose swaps them.
class CentredOperator final : public StreamedOperator {
 public:
  CentredOperator(std::unique_ptr<LinearOperator> a, const double* means)
      : StreamedOperator(a->rows, a->cols, a->cost),
        a_(std::move(a)),
        means_(means),
        ones_(rows, 1),
        visited_(std::max(rows, cols)) {}

  double stream(Transpose t, const double* x, Visit visit, double* image) override {
    const double *const u = left(t), *const v = left(opposite(t));
    const double level = long_dot(v, x, width(t));
    const auto correct = [&](Range r, double* block) {
      add_scaled(block, u + r.begin, r.size(), -level);
      const double share = visit(r, block);
      if (image) std::copy_n(block, r.size(), visited_.data() + r.begin);
      return share;
    };
    const double sum = a_->stream(t, x, correct, image);
    if (image) add_scaled(image, v, width(t), -long_dot(u, visited_.data(), height(t)));
    return sum;
  }

  void apply_block(Transpose t, ConstMatrix<double> x, Matrix<double> y) override {
    a_->apply_block(t, x, y);
    const Scratch<double> levels(x.cols);
    gemv(levels.column(), Update::assign, x.transposed(), column_view(left(opposite(t)), x.rows));
    for_pieces(y.rows, y.cols, [&](Range r) {
      for (Index i = r.begin; i < r.end; ++i)
        add_scaled(y.at(i, 0), levels.data(), y.cols, -left(t)[i]);
    });
  }

 private:
  const double* left(Transpose t) const { return t == Transpose::no ? ones_.data() : means_; }

  const std::unique_ptr<LinearOperator> a_;
  const double* const means_;
  Vector ones_, visited_;
};

}  // namespace

std::unique_ptr<LinearOperator> centred(std::unique_ptr<LinearOperator> a, const double* means) {
  return std::make_unique<CentredOperator>(std::move(a), means);
}

Rescaled::Rescaled(LinearOperator& a) : StreamedOperator(a.rows, a.cols, a.cost), a_(a) {
  const Scratch<double> x(cols), y(rows);
  fill_random(as_rows(x.data(), 1, cols), ~std::uint64_t{0});
  a.apply(Transpose::no, x.data(), y.data());
  const double size = long_norm(y.data(), rows);
  if (!std::isfinite(size)) throw NotFinite{};
  if (size < 1e-25 || size > 1e25) factor_ = unit_scale(size);
}

double Rescaled::stream(Transpose t, const double* x, Visit visit, double* image) {
  if (factor_ == 1) return a_.stream(t, x, visit, image);
  const auto scaled = [&](Range r, double* block) {
    scale(block, r.size(), factor_);
    return visit(r, block);
  };
  const double sum = a_.stream(t, x, scaled, image);
  if (image) scale(image, width(t), factor_);
  return sum;
}

void Rescaled::apply(Transpose t, const double* x, double* y) {
  a_.apply(t, x, y);
  if (factor_ != 1) scale(y, height(t), factor_);
}

}  // namespace gramian
