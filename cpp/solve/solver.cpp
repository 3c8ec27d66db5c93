// A shortcut is only an attempt: where it meets a matrix that it cannot vouch for, the checked LU
// takes over, so that the rules for hard matrices stand in one place.
#include "solve/solver.hpp"

#include "blas/rows.hpp"
#include "core/random.hpp"
#include "factor/band_lu.hpp"
#include "factor/cholesky.hpp"
#include "factor/triangular_inverse.hpp"
#include "simd/lanes.hpp"
#include "solve/checked_lu.hpp"
#include "solve/mixed_precision.hpp"
#include "solve/pattern.hpp"
#include "solve/residual.hpp"
#include "solve/screen.hpp"

namespace gramian {
namespace {

// Row i of A has the size rows[i], and unknown j the size 1 / cols[j], if `cols` is given.
template <Real T>
T probe_growth(const Solver<T>& solver, std::span<const T> rows, const T* cols = nullptr) {
  const Index n = std::ssize(rows);
  const Scratch<T> x(n);
  for (Index i = 0; i < n; ++i) x[i] = probe_entry<T>(i) * rows[i];
  solver.solve(x.column(), Transpose::no);
  if (cols) scale_rows(x.column(), cols);
  return all_finite(x.data(), n) ? max_abs(x.data(), n) : kLargest<T>;
}

// For a method that is stable, growth is all there is to screen for.
template <Real T>
Verdict screen_growth(AnyMatrix a, const Solver<T>& solver, std::span<const T> rows,
                      const T* cols = nullptr) {
  if (probe_growth(solver, rows, cols) <= screen::growth_limit<T>(a.rows)) return {};
  const T rcond =
      scaled_rcond<T>(a, [&](Matrix<T> y, Transpose transpose) { solver.solve(y, transpose); });
  return rcond >= kEpsilon<T> ? Verdict{} : Verdict{Verdict::ill_conditioned, rcond};
}

template <Real T>
class BandSolver final : public Solver<T> {
 public:
  BandSolver(AnyMatrix a, Band band, bool scale_rows) : lu_(a, band.below, band.above, scale_rows) {
    const bool pivots = band.below > 0 && band.above > 0 && lu_.status;
    usable = lanes::all_safe<T>(lu_.row_norms);
    if (usable && pivots)
      usable = probe_error<T>(a, *this, lu_.row_norms) <= screen::kSoundPivots<T>;
    // Bad units on both sides can spoil the pivots for some right-hand sides and not for others.
    if (usable && pivots && !screen::are_within<T>(lu_.row_norms, screen::kImbalance)) {
      usable = scale_rows &&
               probe_growth<T>(*this, lu_.row_norms) <= screen::kImbalance * double(a.rows);
    }
    if (!usable) return;
    this->verdict = lu_.status ? screen_growth<T>(a, *this, lu_.row_norms)
                               : Verdict{Verdict::singular, double(lu_.status.bad_pivot)};
  }
  Method method() const override { return Method::banded; }
  void solve(Matrix<T> b, Transpose transpose) const override { lu_.solve(b, transpose); }
  void invert(Matrix<T> inverse) const override {
    set_identity(inverse);
    parallel_ranges(
        inverse.cols, 256, 4 * kWorkPerEntry * double(inverse.size()),
        [&](Index begin, Index end) { lu_.solve(inverse.col_range(begin, end), Transpose::no); });
  }

  bool usable;

 private:
  BandLU<T> lu_;
};

template <Real T>
class TriangularSolver final : public Solver<T> {
 public:
  TriangularSolver(AnyMatrix a, Part part) : entries_(a.rows, a.rows), triangle_{entries_, part} {
    const Index n = a.rows;
    const Scratch<T> norms(n);
    copy_visiting<T>(a, entries_, [&](Index i, const T* row) { norms[i] = sum_abs(row, n); });
    usable = lanes::all_safe<T>(norms);
    if (!usable) return;
    const Status status = first_zero<T>(entries_.diagonal());
    this->verdict = status ? screen_growth<T>(a, *this, norms)
                           : Verdict{Verdict::singular, double(status.bad_pivot)};
  }
  Method method() const override { return Method::triangular; }
  void solve(Matrix<T> b, Transpose transpose) const override {
    gramian::solve(triangle_, b, transpose);
  }
  void invert(Matrix<T> inverse) const override {
    invert_by_bands(triangle_, inverse, [](auto...) {});
  }

  bool usable;

 private:
  ScratchMatrix<T> entries_;
  Triangle<T> triangle_;
};

template <Real T>
class CholeskySolver final : public Solver<T> {
 public:
  // Unless `promised`, failure only means that another method must try.
  CholeskySolver(AnyMatrix a, bool promised) : l_(a.rows, a.rows) {
    const Scratch<T> sizes(a.rows);
    copy<T>(a.as<T>().is_column_major() ? a.transposed() : a, l_, Part::lower);
    for (Index i = 0; i < a.rows; ++i) sizes[i] = std::sqrt(l_(i, i));
    if (const Status status = factor_cholesky<T>(l_); !status) {
      this->verdict = {Verdict::indefinite, double(status.bad_pivot)};
      usable = promised;
      return;
    }
    for (Index i = 0; i < a.rows; ++i) usable &= lanes::is_safe(l_(i, i) * l_(i, i));
    if (!usable) return;
    this->verdict = screen_growth<T>(a, *this, sizes, sizes.data());
    usable = promised || this->verdict.kind == Verdict::sound;
  }
  Method method() const override { return Method::cholesky; }
  void solve(Matrix<T> b, Transpose) const override { solve_cholesky(l_.view(), b); }
  void invert(Matrix<T> inverse) const override { invert_cholesky(l_.view(), inverse); }

  bool usable = true;

 private:
  ScratchMatrix<T> l_;
};

// Returns false if no shortcut serves.
template <Real T>
bool try_shortcuts(AnyMatrix a, bool positive, Matrix<T> b,
                   FunctionRef<void(const Solver<T>&)> use) {
  const auto served_by = [&](const auto& solver) {
    if (!solver.usable) return false;
    if (!solver.verdict.has_answer()) fill(b, kNaN<T>);
    if (solver.verdict.has_answer() && !b.empty()) solver.solve(b, Transpose::no);
    use(solver);
    return true;
  };
  const Index n = a.rows;
  if (n == 0) return false;
  if (positive) return served_by(CholeskySolver<T>(a, true));

  // Work in a band runs at a small fraction of the speed of the dense kernels.
  const auto [below, above] = find_band<T>(a);
  const bool triangular = below == 0 || above == 0;
  if (triangular ? below + above <= 2 : 8 * (below + above) < n) {
    return served_by(BandSolver<T>(a, {below, above}, false)) ||
           served_by(BandSolver<T>(a, {below, above}, true));
  }
  if (triangular) return served_by(TriangularSolver<T>(a, below == 0 ? Part::upper : Part::lower));
  return below == above && may_be_positive_definite<T>(a) && served_by(CholeskySolver<T>(a, false));
}

// Calls then(matrix) with `a`, or with the matrix that it stands for.
template <Real T, class Then>
void with_full_matrix(AnyMatrix a, Structure structure, const Then& then) {
  // A job that memory cannot hold must fail before its entries are searched for a pattern.
  if (a.rows > 10'000) ScratchMatrix<T>(a.rows, a.rows);
  if (structure == Structure::unknown) return then(a);
  const ScratchMatrix<T> full(a.rows, a.rows);
  spell_out<T>(a, structure, full);
  then(full.view());
}

}  // namespace

template <Real T>
void with_solver(AnyMatrix a, Structure structure, Matrix<T> b,
                 FunctionRef<void(const Solver<T>&)> use) {
  with_full_matrix<T>(a, structure, [&](AnyMatrix full) {
    if (!try_shortcuts(full, structure == Structure::positive, b, use)) use(CheckedLU<T>(full, b));
  });
}

template <Real T>
Verdict solve_system(AnyMatrix a, Structure structure, Matrix<T> b) {
  Verdict verdict;
  const auto note = [&](const Solver<T>& solver) { verdict = solver.verdict; };
  with_full_matrix<T>(a, structure, [&](AnyMatrix full) {
    if (try_shortcuts<T>(full, structure == Structure::positive, b, note)) return;
    if constexpr (std::is_same_v<T, double>) {
      if (try_mixed_precision(full, b)) return;
    }
    note(CheckedLU<T>(full, b));
  });
  return verdict;
}

template <Real T>
Verdict invert_matrix(AnyMatrix a, Structure structure, Matrix<T> inverse) {
  Verdict verdict;
  with_solver<T>(a, structure, {}, [&](const Solver<T>& solver) {
    verdict = solver.verdict;
    if (!verdict.has_answer()) return fill(inverse, kNaN<T>);
    if (!inverse.is_column_major()) return solver.invert(inverse);
    solver.invert(inverse.transposed());
    transpose_in_place(inverse);
  });
  return verdict;
}

#define GRAMIAN_INSTANTIATE(T)                                                                     \
  template void with_solver(AnyMatrix, Structure, Matrix<T>, FunctionRef<void(const Solver<T>&)>); \
  template Verdict solve_system(AnyMatrix, Structure, Matrix<T>);                                  \
  template Verdict invert_matrix(AnyMatrix, Structure, Matrix<T>);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
