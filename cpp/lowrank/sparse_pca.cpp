// Alternates between a lasso for each column of Z, all of which share the Gram matrix UᵀU, and a
// sweep over the atoms. Only the penalty resists a rotation of U and V together, so the iterates
// creep along a shallow valley. Momentum on U speeds that up, and is dropped when it does not pay.
#include "lowrank/sparse_pca.hpp"

#include <numeric>

#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/vector.hpp"
#include "core/cancellation.hpp"
#include "core/thread_pool.hpp"
#include "lowrank/gram_sweep.hpp"

namespace gramian {
namespace {

// The objective follows from the products at hand, with enough digits, down to this share of ‖Z‖².
constexpr double kTrusted = 1e-4;
// The share of ‖Z‖² that rounding leaves of an exact fit.
constexpr double kRounding = 1e-28;

constexpr Index kExchanges = 8, kScoutingIterations = 100;
constexpr double kScoutingTolerance = 1e-5;

struct Factors {
  Vector atoms, loadings;
  double objective = kLargest<double>;
  // The same, but no component counts for more than the median one. Otherwise a column in large
  // units would end the fit before the other components had settled.
  double typical = 0;
};

class Alternation {
 public:
  Alternation(ConstMatrix<double> z, double alpha, Index count)
      : z_(z),
        alpha_(alpha),
        count_(count),
        atom_gram_(count, count),
        loading_gram_(count, count),
        correlations_(count, z.cols),
        pulls_(count, z.rows) {
    const Vector squares = leftovers({}, {});
    total_ = std::accumulate(squares.begin(), squares.end(), 0.0);
  }

  // The gain that is too small to go on for.
  double least_gain(const Factors& f, double tolerance) const {
    return tolerance * f.typical + 8 * kEpsilon<double> * f.objective + kRounding * total_;
  }

  void iterate(Factors& f) {
    const Matrix<double> u = atoms(f), v = loadings(f);
    multiply(atom_gram_.view(), u, u.transposed());
    multiply(correlations_.view(), u, z_);
    sweep_rows(v.transposed(), atom_gram_.view(), correlations_.transposed(),
               {.l1 = alpha_, .most_sweeps = 100, .tolerance = 1e-10, .slowdown = 1e-2});
    multiply(loading_gram_.view(), v, v.transposed());
    multiply(pulls_.view(), v, z_.transposed());
    improve_atoms(u);

    Vector penalties;
    for (Index s = 0; s < count_; ++s) penalties.push_back(alpha_ * sum_abs(v.at(s, 0), v.cols));
    std::erase(penalties, 0.0);
    f.objective = f.typical = misfit(u, v);
    if (!std::isfinite(f.objective)) return;
    std::ranges::sort(penalties);
    for (const double penalty : penalties) {
      f.objective += penalty;
      f.typical += std::min(penalty, penalties[(penalties.size() - 1) / 2]);
    }
  }

  // Moves the atoms on by `momentum` of the way that they came from `earlier`.
  void extrapolate(Factors& f, const Vector& earlier, double momentum) const {
    scale(f.atoms.data(), std::ssize(earlier), 1 + momentum);
    add_scaled(f.atoms.data(), earlier.data(), std::ssize(earlier), -momentum);
    for (Index s = 0; s < count_; ++s) limit_norm(atoms(f).at(s, 0), 1);
  }

  // Points unused atoms at the columns that are fitted worst, where that gains more than `least`.
  bool revive(Factors& f, double least) const {
    const Matrix<double> u = atoms(f), v = loadings(f);
    std::vector<Index> unused;
    for (Index s = 0; s < count_; ++s) {
      if (max_abs(v.at(s, 0), v.cols) == 0) unused.push_back(s);
    }
    if (unused.empty()) return false;
    Vector squares = leftovers(u, v);
    for (const Index s : unused) {
      const Index j = argmax_abs(squares.data(), z_.cols);
      const double excess = std::sqrt(squares[j]) - alpha_;
      if (excess <= 0 || excess * excess / 2 <= least) return s != unused.front();
      aim_at_residual(f, s, j);
      const Matrix<double> atom = u.row(s).transposed();
      const Scratch<double> overlaps(count_), explained(z_.cols);
      // The next atom must not go to a column that this one will serve.
      multiply(overlaps.column(), u, atom);
      multiply(explained.column(), z_.transposed(), atom);
      subtract_product(explained.column(), v.transposed(), overlaps.column());
      for (Index l = 0; l < z_.cols; ++l)
        squares[l] = std::max(squares[l] - explained[l] * explained[l], 0.0);
      checkpoint();
    }
    return true;
  }

  // Gives up a component for a column that is fitted badly. Attempts start from the weakest
  // component and the worst column.
  void exchange(Factors& f, Index attempt) const {
    const Matrix<double> v = loadings(f);
    std::vector<std::pair<double, Index>> sizes;
    for (Index s = 0; s < count_; ++s) {
      if (const double size = norm(v.at(s, 0), v.cols); size > 0) sizes.emplace_back(size, s);
    }
    if (sizes.empty()) return;
    std::ranges::sort(sizes);
    const Index s = sizes[attempt % std::ssize(sizes)].second;
    Vector squares = leftovers(atoms(f), v);
    for (Index skip = 0; skip < attempt; ++skip) squares[argmax_abs(squares.data(), z_.cols)] = 0;
    aim_at_residual(f, s, argmax_abs(squares.data(), z_.cols));
    fill(v.row(s), 0);
    f.objective = kLargest<double>;
  }

 private:
  Matrix<double> atoms(Factors& f) const { return as_rows(f.atoms.data(), count_, z_.rows); }
  Matrix<double> loadings(Factors& f) const { return as_rows(f.loadings.data(), count_, z_.cols); }

  // Divides an atom by `divisor`, or by as much more as brings it into the unit ball.
  void limit_norm(double* atom, double divisor) const {
    scale(atom, z_.rows, 1 / std::max(norm(atom, z_.rows), divisor));
  }

  void aim_at_residual(Factors& f, Index atom, Index column) const {
    const Scratch<double> residual(z_.rows);
    copy(z_.col(column), residual.column());
    subtract_product(residual.column(), atoms(f).transposed(), loadings(f).col(column));
    limit_norm(residual.data(), kSafeMin<double>);
    std::ranges::copy(residual, atoms(f).at(atom, 0));
  }

  void improve_atoms(Matrix<double> u) const {
    const Scratch<double> aim(u.cols);
    for (Index s = 0; s < count_; ++s) {
      if (!(loading_gram_(s, s) > kSafeMin<double>)) continue;
      std::copy_n(pulls_.at(s, 0), u.cols, aim.data());
      for (Index t = 0; t < count_; ++t) {
        if (t != s && loading_gram_(s, t) != 0)
          add_scaled(aim.data(), u.at(t, 0), u.cols, -loading_gram_(s, t));
      }
      limit_norm(aim.data(), loading_gram_(s, s));
      std::copy_n(aim.data(), u.cols, u.at(s, 0));
      if (s % 16 == 15) checkpoint();
    }
  }

  double misfit(Matrix<double> u, Matrix<double> v) {
    multiply(atom_gram_.view(), u, u.transposed());
    double squares = total_;
    for (Index s = 0; s < count_; ++s) {
      squares += dot(atom_gram_.at(s, 0), loading_gram_.at(s, 0), count_) -
                 2 * dot(u.at(s, 0), pulls_.at(s, 0), u.cols);
    }
    if (squares > kTrusted * total_) return squares / 2;
    const Vector exact = leftovers(u, v);
    return std::accumulate(exact.begin(), exact.end(), 0.0) / 2;
  }

  // The squared norm of each column of Z - U Vᵀ.
  Vector leftovers(ConstMatrix<double> u, ConstMatrix<double> v) const {
    Vector squares(z_.cols);
    const double work = double(z_.size()) * (2 * double(u.rows) + kWorkPerEntry);
    parallel_ranges(z_.cols, 48, work, [&](Index begin, Index end) {
      const ScratchMatrix<double> block(end - begin, z_.rows);
      copy(z_.col_range(begin, end).transposed(), block.view());
      if (!u.empty()) subtract_product(block.view(), v.col_range(begin, end).transposed(), u);
      for (Index j = 0; j < block.rows; ++j)
        squares[begin + j] = dot(block.at(j, 0), block.at(j, 0), z_.rows);
      checkpoint();
    });
    return squares;
  }

  ConstMatrix<double> z_;
  double alpha_, total_;
  Index count_;
  ScratchMatrix<double> atom_gram_, loading_gram_;  // UᵀU and VᵀV
  ScratchMatrix<double> correlations_, pulls_;      // UᵀZ and VᵀZᵀ
};

// Iterates until a step without momentum gains too little.
Outcome descend(Alternation& alternation, Factors& best, Progress& progress) {
  Factors trial;
  Vector earlier;
  Index streak = 0;  // iterations since the momentum was dropped
  for (; !progress.exhausted(); checkpoint()) {
    const bool is_plain = streak < 2;
    trial = best;
    if (!is_plain) alternation.extrapolate(trial, earlier, double(streak - 1) / double(streak + 2));
    alternation.iterate(trial);
    if (!std::isfinite(trial.objective)) return Outcome::diverged;
    const double gain = best.objective - trial.objective;
    const double least = alternation.least_gain(trial, progress.tolerance);
    if (gain >= 0) earlier.swap(best.atoms), std::swap(best, trial);
    progress.record(best.objective);
    const bool has_revived = alternation.revive(best, least) && gain >= 0;
    streak = gain > least && !has_revived ? streak + 1 : 0;
    if (is_plain && gain <= least && !has_revived) return Outcome::converged;
  }
  return Outcome::out_of_iterations;
}

// Looks for a lower minimum nearby. Only the iterations that finish a better one are recorded.
void escape(Alternation& alternation, Factors& best, Progress& progress) {
  for (Index attempt = 0; attempt < kExchanges; ++attempt) {
    Factors rival = best;
    alternation.exchange(rival, attempt);
    Progress scouting{std::max(progress.tolerance, kScoutingTolerance), kScoutingIterations};
    descend(alternation, rival, scouting);
    if (rival.objective >= best.objective - alternation.least_gain(best, scouting.tolerance))
      continue;
    const Index recorded = progress.iterations();
    if (descend(alternation, rival, progress) != Outcome::converged)
      return progress.history.resize(recorded);
    best = std::move(rival);
  }
}

}  // namespace

void fit_sparse_pca(ConstMatrix<double> z, double alpha, Matrix<double> atoms,
                    Matrix<double> loadings, Progress& progress) {
  Alternation alternation(z, alpha, atoms.rows);
  Factors best{Vector(atoms.data, atoms.data + atoms.size()),
               Vector(loadings.data, loadings.data + loadings.size())};
  progress.outcome = descend(alternation, best, progress);
  // Without a penalty, every local minimum is global.
  if (progress.outcome == Outcome::converged && alpha > 0) escape(alternation, best, progress);
  std::ranges::copy(best.atoms, atoms.data);
  std::ranges::copy(best.loadings, loadings.data);
}

}  // namespace gramian
