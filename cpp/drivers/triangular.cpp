#include <cmath>
#include <numeric>
#include <stdexcept>

#include "drivers/drivers.hpp"
#include "drivers/traversal.hpp"
#include "factor/cholesky.hpp"
#include "factor/pivoted_cholesky.hpp"
#include "factor/update.hpp"
#include "solve/checked_lu.hpp"
#include "solve/residual.hpp"

namespace gramian::drivers {
namespace {

template <Real T>
bool has_finite_diagonal(ConstMatrix<T> a) {
  bool finite = true;
  for (Index i = 0; i < a.rows; ++i) finite &= std::isfinite(a(i, i));
  return finite;
}

// Has solve(index, factors, y) turn each B into its X.
template <class Solve>
void solve_each(Job& job, const Stack& factors, Diagonal diagonal, const Stack& b, const Stack& x,
                const Solve& solve) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(factors, b.first.cols, [&](Index i) {
      consume<T>(factors[i], [&](ConstMatrix<T> typed) {
        transform<T>(b[i], x[i], [&](Matrix<T> y) {
          solve(i, typed, y);
          // Dividing by infinity would leave plausible zeros.
          if (diagonal == Diagonal::stored && !has_finite_diagonal<T>(typed)) fill(y, kNaN<T>);
        });
      });
    });
  });
}

void read_swaps(AnyMatrix column, std::span<Index> swaps) {
  column.read([&](auto typed) {
    for (Index i = 0; i < typed.rows; ++i) {
      const auto row = double(typed(i, 0));
      if (!(row >= 0 && row < double(typed.rows)))
        throw std::invalid_argument("piv names a row that the matrix does not have");
      swaps[i] = Index(row);
    }
  });
}

}  // namespace

void factor_lu(Job& job, const Stack& a, const Stack& factors, const Stack& swaps) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 0, [&](Index i) {
      const Scratch<Index> rows(swaps.first.rows);
      transform<T>(a[i], factors[i], [&](Matrix<T> lu) {
        const Status status = gramian::factor_lu(lu, rows);
        if (!status) job.report(i, {Verdict::singular, double(status.bad_pivot)});
      });
      set_indices(swaps[i], rows);
    });
  });
}

void split_lu(Job& job, const Stack& a, const Stack& order, const Stack& l, const Stack& u) {
  const Index m = a.first.rows, pivots = l.first.cols;
  const bool tall = m > pivots;
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 0, [&](Index i) {
      const Scratch<Index> swaps(pivots), rows(m);
      // The larger of the two factors has the shape of A.
      transform<T>(a[i], (tall ? l : u)[i], [&](Matrix<T> lu) {
        gramian::factor_lu(lu, swaps);
        copy_out(lu.top(pivots).left(pivots), (tall ? u : l)[i], tall ? Part::upper : Part::lower);
        keep_only(lu, tall ? Part::lower : Part::upper);
      });
      l[i].write([](auto typed) { fill(typed.diagonal(), 1); });
      std::iota(rows.begin(), rows.end(), 0);
      for (Index j = pivots - 1; j >= 0; --j) std::swap(rows[j], rows[swaps[j]]);
      set_indices(order[i], rows);
    });
  });
}

void factor_checked_lu(Job& job, const Stack& a, const Stack& factors, const Stack& swaps,
                       const Stack& report) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 64, [&](Index i) {
      const CheckedLU<T> lu(a[i]);
      const Scratch<Index> rows(a.first.rows);
      job.report(i, lu.verdict);
      produce<T>(factors[i], [&](Matrix<T> out) { lu.write_factors(out, rows); });
      set_indices(swaps[i], rows);
      set_numbers(report[i], {double(lu.method()),
                              lu.verdict.has_answer() ? reciprocal_condition<T>(a[i], lu) : 0.0,
                              double(lu.needs_refinement())});
    });
  });
}

void cholesky(Job& job, const Stack& a, Part part, const Stack& factor) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(
        a, 0, [&](batch::Share share) { batch::cholesky<T>(a, part, factor, share); },
        [&](Index i) {
          produce<T>(factor[i], [&](Matrix<T> result) {
            copy(a[i], result, part);
            const Status status =
                factor_cholesky(part == Part::lower ? result : result.transposed());
            if (!status) job.report(i, {Verdict::indefinite, double(status.bad_pivot)});
          });
        });
  });
}

void pivoted_cholesky(Job& job, const Stack& a, double tolerance, const Stack& factor,
                      const Stack& order, const Stack& rank) {
  with_precision(job, [&]<Real T>() {
    for_each_matrix(a, 0, [&](Index i) {
      const Scratch<Index> columns(a.first.rows);
      produce<T>(factor[i], [&](Matrix<T> u) {
        copy(a[i], u, Part::upper);
        const Index found = factor_pivoted_cholesky(u, T(tolerance), columns);
        set_indices(rank[i], {&found, 1});
      });
      set_indices(order[i], columns);
    });
  });
}

Index update_cholesky(AnyMatrix u, AnyMatrix v, bool subtract) {
  return u.write([&]<Real T>(Matrix<T> factor) {
    const Scratch<T> column(v.rows);
    for (Index j = 0; j < v.cols; ++j) {
      copy(v.block(0, j, v.rows, 1), column.column());
      if (!subtract) gramian::update_cholesky(factor, column.data());
      if (subtract && !downdate_cholesky(factor, column.data())) return j;
    }
    return v.cols;
  });
}

void solve_lu(Job& job, const Stack& factors, const Stack& swaps, Transpose transpose,
              const Stack& b, const Stack& x) {
  solve_each(job, factors, Diagonal::stored, b, x,
             [&]<Real T>(Index i, ConstMatrix<T> lu, Matrix<T> y) {
               const Scratch<Index> rows(lu.rows);
               read_swaps(swaps[i], rows);
               LU<T>{lu, rows}.solve(y, transpose);
             });
}

void solve_cholesky(Job& job, const Stack& factor, Part part, const Stack& b, const Stack& x) {
  solve_each(job, factor, Diagonal::stored, b, x,
             [&]<Real T>(Index, ConstMatrix<T> c, Matrix<T> y) {
               gramian::solve_cholesky(part == Part::lower ? c : c.transposed(), y);
             });
}

void solve_triangular(Job& job, const Stack& a, Part part, Diagonal diagonal, const Stack& b,
                      const Stack& x) {
  solve_each(job, a, diagonal, b, x, [&]<Real T>(Index i, ConstMatrix<T> t, Matrix<T> y) {
    const Status status =
        diagonal == Diagonal::ones || y.empty() ? Status{} : first_zero<T>(t.diagonal());
    if (!status) return job.report(i, {Verdict::singular, double(status.bad_pivot)});
    gramian::solve(Triangle<T>{t, part, diagonal}, y);
  });
}

}  // namespace gramian::drivers
