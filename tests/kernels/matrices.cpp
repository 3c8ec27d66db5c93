#include "matrices.hpp"

#include <cmath>

#include "simd/tuning.hpp"

namespace gramian::test {
namespace {

template <class Entry>
Plain generate(Index rows, Index cols, const Entry& entry) {
  Plain a(rows, cols);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) a(i, j) = entry(i, j);
  }
  return a;
}

bool is_inside(Part part, Index i, Index j) {
  return part == Part::all || (part == Part::lower ? j <= i : j >= i);
}

}  // namespace

Plain::Plain(AnyMatrix a)
    : Plain(a.read([](auto typed) { return generate(typed.rows, typed.cols, typed); })) {}

Plain Plain::transposed() const {
  return generate(cols, rows, [&](Index i, Index j) { return (*this)(j, i); });
}

Plain Plain::only(Part part, double outside) const {
  return only(part, generate(rows, cols, [&](Index, Index) { return outside; }));
}

Plain Plain::only(Part part, const Plain& outside) const {
  return generate(rows, cols, [&](Index i, Index j) {
    return is_inside(part, i, j) ? (*this)(i, j) : outside(i, j);
  });
}

Plain Plain::with_diagonal(double value) const {
  return generate(rows, cols, [&](Index i, Index j) { return i == j ? value : (*this)(i, j); });
}

double Plain::largest() const {
  double most = 0;
  for (const double x : entries_) most = std::isnan(x) || std::abs(x) > most ? std::abs(x) : most;
  return most;
}

Plain operator*(const Plain& a, const Plain& b) {
  Plain c(a.rows, b.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.cols; ++k) {
      const double factor = a(i, k);
      for (Index j = 0; j < b.cols; ++j) c(i, j) += factor * b(k, j);
    }
  }
  return c;
}

Plain operator+(Plain a, const Plain& b) {
  return generate(a.rows, a.cols, [&](Index i, Index j) { return a(i, j) + b(i, j); });
}

Plain operator-(Plain a, const Plain& b) {
  return generate(a.rows, a.cols, [&](Index i, Index j) { return a(i, j) - b(i, j); });
}

Plain identity(Index n) { return Plain(n, n).with_diagonal(1); }

Plain diagonal_matrix(const Plain& column) {
  return generate(column.rows, column.rows,
                  [&](Index i, Index j) { return i == j ? column(i, 0) : 0; });
}

Plain random_matrix(Index rows, Index cols) {
  return generate(rows, cols, [](Index, Index) { return float(random_entry()); });
}

Plain random_integers(Index rows, Index cols) {
  return generate(rows, cols, [](Index, Index) { return double(random_below(17) - 8); });
}

Plain random_dominant(Index n) {
  const Plain half =
      generate(n, n, [&](Index, Index) { return float(random_entry() / double(n)); });
  Plain a = half.only(Part::lower, half.transposed());
  for (Index i = 0; i < n; ++i) a(i, i) = float(2 + random_entry() / 2);
  return a;
}

template <Real T>
std::vector<Index> edge_sizes(Index most) {
  using namespace tuning;
  std::vector<Index> sizes;
  for (const Index edge : std::initializer_list<Index>{
           2, kLanes<T>, 2 * kLanes<T>, 4 * kLanes<T>, kTileRows, 2 * kTileRows, kTileCols<T>,
           2 * kTileCols<T>, kLuLeaf<T>, kQrLeaf, kBlockRows, kTriangularLeaf, kCholeskyLeaf,
           3 * panel_width<T>(200), kDepth, kBlockCols<T>, 2 * kBlockCols<T>}) {
    for (Index n = edge - 1; n <= std::min(edge + 1, most); ++n) sizes.push_back(n);
  }
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

template <Real T>
Index any_edge_size(Index most) {
  const std::vector<Index> sizes = edge_sizes<T>(most);
  return sizes[random_below(std::ssize(sizes))];
}

Layout any_layout() { return Layout(random_below(Index(Layout::reversed) + 1)); }
Layout any_row_major() { return one_of({Layout::rows, Layout::padded_rows}); }

template <Real T>
Operand<T>::Operand(Index height, Index width, Layout layout) {
  note({"layout", layout});
  const bool by_columns = layout == Layout::columns || layout == Layout::padded_columns;
  const Index gap = layout == Layout::rows || layout == Layout::columns ? 0 : 3;
  const Index step = layout == Layout::spread ? 2 : 1;
  const Index stride = step * (by_columns ? height : width) + gap;
  Matrix<T> a{nullptr, height, width, by_columns ? step : stride, by_columns ? stride : step};
  const Index last = a.empty() ? height + width + stride * (by_columns ? width : height)
                               : (height - 1) * a.row_stride + (width - 1) * a.col_stride;
  memory_.assign(gap + last + 1, kNaN<T>);
  a.data = memory_.data() + gap;
  Matrix<T>::operator=(layout == Layout::reversed && !a.empty() ? a.reversed() : a);
}

template <Real T>
Operand<T>::Operand(const Plain& values, Layout layout)
    : Operand(values.rows, values.cols, layout) {
  for (Index i = 0; i < values.rows; ++i) {
    for (Index j = 0; j < values.cols; ++j) (*this)(i, j) = T(values(i, j));
  }
}

template <Real T>
Operand<T>::~Operand() {
  for (Index i = 0; i < this->rows; ++i) {
    for (Index j = 0; j < this->cols; ++j) (*this)(i, j) = kNaN<T>;
  }
  check(std::all_of(memory_.begin(), memory_.end(), [](T x) { return std::isnan(x); }),
        "nothing is written between an operand's entries");
}

#define GRAMIAN_INSTANTIATE(T)                      \
  template class Operand<T>;                        \
  template std::vector<Index> edge_sizes<T>(Index); \
  template Index any_edge_size<T>(Index);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian::test
