// A merge reads only the first and last entries of its halves' vectors. So when no vectors are
// wanted, a basis of those two columns serves, and all the values cost O(n²).
#include "spectral/divide.hpp"

#include "blas/rows.hpp"
#include "core/cancellation.hpp"
#include "simd/tuning.hpp"
#include "spectral/merge.hpp"
#include "spectral/qr_iteration.hpp"
#include "spectral/rotation.hpp"

namespace gramian {
namespace {

template <Real T>
class Divider {
 public:
  Divider(std::span<double> d, const double* e, Basis<T> left, Basis<T> right, bool is_singular,
          bool ends_only, Index patience)
      : d_(d),
        e_(e),
        left_(left),
        right_(right),
        is_singular_(is_singular),
        ends_only_(ends_only),
        patience_(patience) {}

  void run(Range wanted, bool is_graded) const {
    const Range whole{0, std::ssize(d_)};
    if (!ends_only_) fill(right_.rows, 0), fill(left_.rows, 0);
    if (is_graded && iterate(whole)) return;
    if (whole.size() < 64 || available_threads() == 1) return solve(whole, wanted);
    solve_in_parallel(whole, available_threads(), wanted);
  }

 private:
  // A tridiagonal matrix is cut between two rows, and a bidiagonal one loses its middle row.
  std::pair<Range, Range> halves(Range r) const {
    const Index middle = r.begin + r.size() / 2;
    return {{r.begin, middle}, {middle + is_singular_, r.end}};
  }
  // Every bidiagonal block but the last has one more column than rows.
  Index columns(Range r) const { return r.size() + (is_singular_ && r.end < std::ssize(d_)); }
  Matrix<T> right_part(Matrix<T> all, Range r) const {
    return all.block(r.begin, ends_only_ ? 0 : r.begin, columns(r), ends_only_ ? 2 : columns(r));
  }
  Matrix<T> left_part(Matrix<T> all, Range r) const {
    return all.empty() ? all : all.block(r.begin, r.begin, r.size(), r.size());
  }

  void solve(Range r, Range wanted) const {
    if (r.size() <= tuning::spectral_leaf(is_singular_) && iterate(r)) return;
    tear(r);
    for (const Range half : {halves(r).first, halves(r).second}) solve(half, {0, half.size()});
    join(r, wanted);
  }

  // The subtrees at one level are a task each, and the merges above them use all the threads.
  void solve_in_parallel(Range r, Index threads, Range wanted) const {
    const Index size =
        std::max<Index>(ceil_div(r.size(), std::bit_ceil(std::uint64_t(threads))), 32);
    std::vector<Range> subtrees;
    list_subtrees(r, size, subtrees);
    run_on_pool(std::ssize(subtrees),
                [&](Index i) { solve(subtrees[i], {0, subtrees[i].size()}); });
    join_subtrees(r, size, wanted);
  }
  void list_subtrees(Range r, Index size, std::vector<Range>& found) const {
    if (r.size() <= size) return found.push_back(r);
    tear(r);
    list_subtrees(halves(r).first, size, found);
    list_subtrees(halves(r).second, size, found);
  }
  void join_subtrees(Range r, Index size, Range wanted) const {
    if (r.size() <= size) return;
    const auto [first, second] = halves(r);
    join_subtrees(first, size, {0, first.size()});
    join_subtrees(second, size, {0, second.size()});
    join(r, wanted);
  }

  // If the QR algorithm gives up, the block is left as it was, to be divided further. Merges cannot
  // fail, since they keep each root in a bracket.
  bool iterate(Range r) const {
    const Index n = r.size();
    const Matrix<T> right = right_part(right_.rows, r), left = left_part(left_.rows, r);
    // A masked store would stall the next rotation's load, so short rows are padded.
    const auto padded = [](Matrix<T> basis) { return round_up(basis.cols, kLanes<T>); };
    const Index right_width = ends_only_ && n == std::ssize(d_) ? 0 : padded(right);
    const ScratchMatrix<T> v(right.rows, right_width), u(left.rows, padded(left));
    set_identity<T>(u);
    set_identity<T>(v);
    if (ends_only_ && !v.empty()) fill(v.cols_from(1), 0), v(v.rows - 1, 1) = 1;
    const Scratch<double> room(2 * n);
    const std::span<double> d = room.first(n);
    std::copy_n(d_.data() + r.begin, n, d.data());
    std::copy_n(e_ + r.begin, n, d.data() + n);
    if (!(is_singular_ ? iterate_bidiagonal<T>(d, d.data() + n, u, v, patience_)
                       : iterate_tridiagonal<T>(d, d.data() + n, v, patience_)))
      return false;
    std::copy_n(d.data(), n, d_.data() + r.begin);
    if (!v.empty()) copy(v.left(right.cols), right);
    if (!u.empty()) copy(u.left(left.cols), left);
    return true;
  }

  void tear(Range r) const {
    if (is_singular_) return;
    const Index middle = halves(r).first.end;
    d_[middle - 1] -= std::abs(e_[middle - 1]);
    d_[middle] -= std::abs(e_[middle - 1]);
  }

  void join(Range r, Range wanted) const {
    const Index middle = halves(r).first.end, first_size = middle - r.begin + is_singular_;
    const Matrix<T> right = right_part(right_.rows, r), left = left_part(left_.rows, r);
    const Index split = ends_only_ ? 1 : first_size;
    const double coupling = e_[middle - !is_singular_], root = std::sqrt(std::abs(coupling));
    const double first_weight = is_singular_ ? std::exchange(d_[middle], 0) : root;
    const double second_weight = is_singular_ ? coupling : std::copysign(root, coupling);
    const Scratch<double> z(right.rows);
    for (Index i = 0; i < right.rows; ++i) {
      const bool is_first = i < first_size;
      T& entry = right(i, ends_only_ ? is_first : split - is_first);
      z[i] = (is_first ? first_weight : second_weight) * entry;
      if (ends_only_) entry = 0;
    }
    if (!left.empty()) left(first_size - 1, first_size - 1) = 1;
    if (right.rows > r.size()) {
      // Of the halves' two null vectors, one combination stays null.
      const Rotation turn = Rotation::of(z[first_size - 1], z.back());
      turn.apply(right, first_size - 1, r.size());
      z[first_size - 1] = turn.length;
    }
    merge<T>({d_.subspan(r.begin, r.size()),
              z.first(r.size()),
              first_size,
              {right, right_part(right_.spare, r), split},
              {left, left_part(left_.spare, r), split},
              is_singular_},
             wanted);
    if (r.size() > 200) checkpoint();
  }

  std::span<double> d_;
  const double* e_;
  Basis<T> left_, right_;
  bool is_singular_, ends_only_;
  Index patience_;
};

void find_values(std::span<double> d, const double* e, bool is_singular, bool is_graded) {
  const ScratchMatrix<double> ends(std::ssize(d), 2), spare(ends.rows, 2);
  Divider<double>(d, e, {}, {ends, spare}, is_singular, true, kPatience).run({0, 0}, is_graded);
}

}  // namespace

template <Real T>
void tridiagonal_eigenvectors(std::span<double> d, const double* e, Basis<T> basis, Range wanted,
                              bool is_graded, Index patience) {
  Divider<T>(d, e, {}, basis, false, false, patience).run(wanted, is_graded);
}

void tridiagonal_eigenvalues(std::span<double> d, const double* e, bool is_graded) {
  find_values(d, e, false, is_graded);
}

template <Real T>
void bidiagonal_singular_vectors(std::span<double> d, const double* e, Basis<T> left,
                                 Basis<T> right, bool is_graded, Index patience) {
  Divider<T>(d, e, left, right, true, false, patience).run({0, std::ssize(d)}, is_graded);
}

void bidiagonal_singular_values(std::span<double> d, const double* e) {
  find_values(d, e, true, false);
}

#define GRAMIAN_INSTANTIATE(T)                                                                    \
  template void tridiagonal_eigenvectors(std::span<double>, const double*, Basis<T>, Range, bool, \
                                         Index);                                                  \
  template void bidiagonal_singular_vectors(std::span<double>, const double*, Basis<T>, Basis<T>, \
                                            bool, Index);
GRAMIAN_INSTANTIATE(float)
GRAMIAN_INSTANTIATE(double)

}  // namespace gramian
