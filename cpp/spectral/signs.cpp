#include "spectral/signs.hpp"

#include "blas/rows.hpp"

namespace gramian {

template <Real T>
void orient(Matrix<T> vectors, Matrix<T> partners) {
  const Index padded = round_up(vectors.cols, kLanes<T>);
  const Scratch<T> signs(padded, 0);
  const double work = kWorkPerEntry * double(vectors.size());
  parallel_ranges(vectors.cols, 256, work, [&](Index begin, Index end) {
    const Matrix<T> part = vectors.col_range(begin, end);
    visit_rows<T>(part, 0, part.rows, [&](Index, const T* row) {
      for_each_vector<T>(0, part.cols, [&](Index j, auto lanes) {
        store(&signs[begin + j], deciding_entry(load(&signs[begin + j]), lanes.load(row + j)));
      });
    });
  });
  if (std::none_of(signs.begin(), signs.end(), [](T x) { return x < 0; })) return;
  for (T& sign : signs) sign = sign < 0 ? -1 : 1;
  scale_cols(vectors, signs.data());
  scale_cols(partners.left(std::min(partners.cols, vectors.cols)), signs.data());
}

template void orient(Matrix<float>, Matrix<float>);
template void orient(Matrix<double>, Matrix<double>);

}  // namespace gramian
