#include "factor/qr.hpp"

#include "blas/gemm.hpp"
#include "blas/trsm.hpp"
#include "core/thread_pool.hpp"
#include "factor/lookahead.hpp"
#include "factor/qr_leaf.hpp"

namespace gramian {
namespace {

// C -= V G⁻¹ Vᵀ C, or the same with Gᵀ. The first `shallow` columns of C are zero below G's rows.
template <Real T>
void apply_panel(ConstMatrix<T> v, ConstMatrix<T> g, Matrix<T> c, Transpose transpose,
                 Index shallow = 0) {
  const ScratchMatrix<T> w(v.cols, c.cols);
  if (shallow > 0)
    multiply(w.left(shallow), v.top(g.rows).transposed(), c.top(g.rows).left(shallow));
  multiply(w.cols_from(shallow), v.transposed(), c.cols_from(shallow));
  solve<T>(upper(g), w, transpose);
  subtract_product(c, v, w.view());
}

template <Real T>
void factor_panel(Matrix<T> a, Matrix<T> r, Matrix<T> g) {
  if (a.cols <= tuning::kQrLeaf) return qr_leaf::factor(a, r, g);

  const Index half = round_up(a.cols / 2, tuning::kQrLeaf);
  const auto [a00, a01, a10, a11] = a.split(half);
  const auto [r00, r01, r10, r11] = r.split(half);
  const auto [g00, g01, g10, g11] = g.split(half);
  factor_panel(a.left(half), r00, g00);
  apply_panel(a.left(half), g00, a.cols_from(half), Transpose::yes);
  copy(a01, r01);
  fill(a01, 0);
  factor_panel(a11, r11, g11);
  multiply(g01, a10.transposed(), a11);
}

// The panel that starts at column `begin` and the rows of C that it acts on.
template <Real T>
void apply_panel_at(const Reflectors<T>& q, Index begin, Matrix<T> c, Transpose transpose,
                    bool own_columns = false) {
  const Index width = std::min(q.couplings.cols, q.vectors.cols - begin);
  apply_panel(q.vectors.corner(begin).left(width), q.couplings.block(begin, 0, width, width),
              c.rows_from(begin), transpose, own_columns ? std::min(width, c.cols) : 0);
}

// Runs task(begin, end) over the columns of C, the last ones first since they can cost the most.
template <Real T, class Task>
void for_column_groups(const Reflectors<T>& q, Index cols, const Task& task) {
  if (cols <= 128) return task(0, cols);
  const Index width = round_up(std::clamp<Index>(cols / 8, 48, 240), q.couplings.cols);
  const Index groups = ceil_div(cols, width);
  parallel_for(groups, 2.0 * double(q.vectors.size()) * double(cols), [&](Index i) {
    const Index begin = (groups - 1 - i) * width;
    task(begin, std::min(begin + width, cols));
  });
}

}  // namespace

Index coupling_width(Index pivots) { return tuning::qr_panel_width(pivots); }

template <Real T>
Reflectors<T> factor_qr(Matrix<T> a, Matrix<T> r, Matrix<T> couplings, Index reach) {
  const auto below = [&](Range panel, Range cols) {
    return a.row_range(panel.begin, std::min(a.rows, panel.end + reach))
        .col_range(cols.begin, cols.end);
  };
  const auto r_of = [&](Range panel, Range cols) {
    return r.block(panel.begin, cols.begin, panel.size(), cols.size());
  };
  const auto g_of = [&](Range panel) {
    return couplings.block(panel.begin, 0, panel.size(), panel.size());
  };
  factor_by_panels(
      {r.rows, a.cols, couplings.cols, 2 * tuning::kBlockCols<T>},
      [&](Range panel) { factor_panel(below(panel, panel), r_of(panel, panel), g_of(panel)); },
      [&](Range panel, Range cols) {
        const Matrix<T> c = below(panel, cols);
        apply_panel(below(panel, panel), g_of(panel), c, Transpose::yes);
        copy(c.top(panel.size()), r_of(panel, cols));
      });
  keep_only(r, Part::upper);
  return {a.left(r.rows), couplings};
}

template <Real T>
Reflectors<T> couple(ConstMatrix<T> vectors, const T* taus, Matrix<T> couplings) {
  for (Index begin = 0; begin < vectors.cols; begin += couplings.cols) {
    const ConstMatrix<T> v =
        vectors.corner(begin).left(std::min(couplings.cols, vectors.cols - begin));
    const Matrix<T> g = couplings.block(begin, 0, v.cols, v.cols);
    multiply(g, v.transposed(), v);
    for (Index j = 0; j < v.cols; ++j) g(j, j) = 1 / taus[begin + j];
  }
  return {vectors, couplings};
}

template <Real T>
void Reflectors<T>::apply(Matrix<T> c, Transpose transpose) const {
  const Index panels = ceil_div(vectors.cols, couplings.cols);
  for_column_groups(*this, c.cols, [&](Index begin, Index end) {
    for (Index i = 0; i < panels; ++i) {
      const Index panel = transpose == Transpose::yes ? i : panels - 1 - i;
      apply_panel_at(*this, panel * couplings.cols, c.col_range(begin, end), transpose);
    }
  });
}

template <Real T>
void Reflectors<T>::expand(Matrix<T> c) const {
  for_column_groups(*this, c.cols, [&](Index begin, Index end) {
    const Index width = couplings.cols;
    for (Index j = round_up(std::min(end, vectors.cols), width) - width; j >= 0; j -= width) {
      apply_panel_at(*this, j, c.col_range(std::max(begin, j), end), Transpose::no, j >= begin);
    }
  });
}

template <Real T>
void Reflectors<T>::form_q(Matrix<T> q) const {
  set_identity(q);
  expand(q);
}

// Coupling a panel costs as much as applying it to that many columns, so few columns get narrow
// ones.
template <Real T>
void apply_packed_q(AnyMatrix packed, std::span<const T> taus, Matrix<T> c, Transpose transpose) {
  const Index pivots = std::ssize(taus), width = coupling_width(std::min(pivots, 4 * c.cols));
  const ScratchMatrix<T> room(packed.rows, width), couplings(width, width);
  for (Index i = 0, panels = ceil_div(pivots, width); i < panels; ++i) {
    const Index begin = (transpose == Transpose::yes ? i : panels - 1 - i) * width;
    const Matrix<T> v = room.rows_from(begin).left(std::min(width, pivots - begin));
    copy(packed.block(begin, begin, v.rows, v.cols), v);
    keep_only(v.top(v.cols), Part::lower);
    fill(v.diagonal(), 1);
    couple<T>(v, &taus[begin], couplings).apply(c.rows_from(begin), transpose);
  }
}

#define GRAMIAN_INSTANTIATE(T)                                                       \
  template void apply_packed_q(AnyMatrix, std::span<const T>, Matrix<T>, Transpose); \
  template struct Reflectors<T>;                                                     \
  template Reflectors<T> factor_qr(Matrix<T>, Matrix<T>, Matrix<T>, Index);          \
  template Reflectors<T> couple(ConstMatrix<T>, const T*, Matrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
