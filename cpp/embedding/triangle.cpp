#include "embedding/triangle.hpp"

#include <numeric>

#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
constexpr int kRows = 4;

// Adds the share of `Rows` rows from `top` on, as rows and as columns, to y = A x.
template <int Rows>
void add_rows(ConstMatrix<double> a, Index top, const double* x, double* y) {
  V sums[Rows], factors[Rows];
  const double* rows[Rows];
  repeat<Rows>(
      [&](int r) { sums[r] = V(0), factors[r] = V(x[top + r]), rows[r] = a.at(top + r, 0); });
  for_each_vector<double>(0, top, [&](Index j, auto lanes) GRAMIAN_INLINE_LAMBDA {
    const V given = lanes.load(x + j);
    V image = lanes.load(y + j);
    repeat<Rows>([&](int r) GRAMIAN_INLINE_LAMBDA {
      const V entries = lanes.load(rows[r] + j);
      sums[r] = mul_add(entries, given, sums[r]);
      image = mul_add(entries, factors[r], image);
    });
    lanes.store(y + j, image);
  });
  repeat<Rows>([&](int r) {
    double sum = xsimd::reduce_add(sums[r]);
    for (int c = 0; c < Rows; ++c) sum += rows[std::max(r, c)][top + std::min(r, c)] * x[top + c];
    y[top + r] += sum;
  });
}

void subtract_mean(const double* from, double* to, Index n) {
  const double mean = std::reduce(from, from + n) / double(n);
  for (Index i = 0; i < n; ++i) to[i] = from[i] - mean;
}

}  // namespace

TriangleOperator::TriangleOperator(ConstMatrix<double> a, bool is_centred)
    : LinearOperator(a.rows, a.rows, double(a.size()) / 2),
      a_(a),
      is_centred_(is_centred),
      centred_(rows) {
  const Index bands = Index(std::bit_floor(std::uint64_t(std::clamp<Index>(rows / 100, 1, 32))));
  for (Index b = 0; b < bands; ++b)
    borders_.push_back(round_down(Index(double(rows) * std::sqrt(double(b) / double(bands))), 8));
  borders_.push_back(rows);
  partial_.resize(bands * round_up(rows, 8));
}

void TriangleOperator::apply(Transpose, const double* x, double* y) {
  if (is_centred_) subtract_mean(x, centred_.data(), rows), x = centred_.data();
  const Index bands = std::ssize(borders_) - 1;
  const auto share = [&](Index b) { return &partial_[b * round_up(rows, 8)]; };
  parallel_for(bands, kWorkPerEntry * cost, [&](Index b) {
    Index i = borders_[b];
    const Index end = borders_[b + 1];
    std::fill_n(share(b), end, 0.0);
    for (; i + kRows <= end; i += kRows) add_rows<kRows>(a_, i, x, share(b));
    for (; i < end; ++i) add_rows<1>(a_, i, x, share(b));
    checkpoint();
  });
  std::fill_n(y, rows, 0.0);
  for (Index b = 0; b < bands; ++b) add_scaled(y, share(b), borders_[b + 1], 1.0);
  if (is_centred_) subtract_mean(y, y, rows);
}

void centre_triangle(Matrix<double> a, const double* means) {
  Vector excess(a.rows);
  subtract_mean(means, excess.data(), a.rows);
  parallel_rows(a.rows, a.cols, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double* const row = a.at(i, 0);
      for_each_vector<double>(0, i + 1, [&](Index j, auto lanes) {
        lanes.store(row + j, (lanes.load(row + j) - means[i]) - lanes.load(&excess[j]));
      });
    }
  });
}

}  // namespace gramian
