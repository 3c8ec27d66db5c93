#include "blas/norm.hpp"

#include <numeric>

#include "blas/rows.hpp"

namespace gramian {
namespace {

template <Real T>
double sum_piece(ConstMatrix<T> x) {
  if (!x.has_contiguous_cols()) {
    const Scratch<T> packed(x.rows);
    copy(x, packed.column());
    return sum_piece<T>(packed.column());
  }
  return fold_sum<double>(x.rows, [&]<class Lanes>(Vec<double> sum, Index i, Lanes) {
    const Vec<double> entries = std::is_same_v<Lanes, AllLanes<double>>
                                    ? load_as<double>(x.data + i)
                                    : load_first<double>(x.data + i, x.rows - i);
    return mul_add(entries, entries, sum);
  });
}

}  // namespace

double sum_of_squares(AnyMatrix column) {
  constexpr Index kPiece = 16384;
  return column.write([]<Real T>(Matrix<T> x) {
    if (x.rows <= kPiece) return sum_piece<T>(x);
    const Scratch<double> sums(ceil_div(x.rows, kPiece));
    parallel_ranges(x.rows, kPiece, kWorkPerEntry * double(x.rows), [&](Index begin, Index end) {
      sums[begin / kPiece] = sum_piece<T>(x.row_range(begin, end));
    });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  });
}

}  // namespace gramian
