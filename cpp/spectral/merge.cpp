#include "spectral/merge.hpp"

#include "blas/rows.hpp"
#include "spectral/rotation.hpp"
#include "spectral/secular.hpp"

namespace gramian {
namespace {

// Which columns a vector fills. In this order, the zeros of a basis form two blocks.
enum Fill : char { first_half, both_halves, second_half, settled };

template <Real T>
class Merger {
 public:
  explicit Merger(const Halves<T>& halves)
      : h_(halves), d_(h_.d), z_(h_.z), n_(std::ssize(d_)), fills_(n_), active_(n_), order_(n_) {}

  void run(Range wanted) {
    const double length = norm(z_.data(), n_);
    const double size = std::max(max_abs(d_.data(), n_), h_.is_singular ? length : length * length);
    if (size == 0) return;
    deflate(2 * kEpsilon<T> * size, h_.is_singular ? 1 : length);

    const double factor = size > 1e-10 && size < 1e10 ? 1 : unit_scale(size);
    const double z_factor = h_.is_singular ? factor : std::sqrt(factor);
    const Scratch<double> room(2 * count_);
    const std::span<double> poles = room.first(count_), weights = room.last(count_);
    for (Index k = 0; k < count_; ++k)
      poles[k] = d_[active_[k]] * factor, weights[k] = z_[active_[k]] * z_factor;
    Secular secular(poles, weights, h_.is_singular);

    // The roots take the first rows, and the settled vectors that were there move to the others.
    group_by_fill();
    const bool has_left = !h_.left.rows.empty();
    const Matrix<T> right = h_.right.spare.top(count_), left = h_.left.spare.top(count_);
    gather(h_.right.rows, right);
    if (has_left) gather(h_.left.rows, left);
    for (Index i = 0, hole = count_; i < count_; ++i) {
      if (fills_[i] == settled) {
        while (fills_[hole] == settled) ++hole;
        move(i, hole++);
      }
      d_[i] = secular.value(i) / factor;
    }

    const Range roots = roots_among(wanted);
    if (roots.size() == 0) return;
    secular.prepare_vectors(order_.first(count_));
    const Index blocks = roots.size() < 64 ? 1 : 2 * ceil_div(roots.size(), 512);
    const Index height =
        std::min(round_up(ceil_div(roots.size(), blocks), 8), round_up(right.cols, 16));
    const double work = double(roots.size() * count_) * double(right.cols + left.cols + 80);
    parallel_ranges(roots.size(), height, work, [&](Index begin, Index end) {
      const Range block{roots.begin + begin, roots.begin + end};
      const ScratchMatrix<T> v(block.size(), count_), u(has_left ? block.size() : 0, count_);
      for (Index j = 0; j < block.size(); ++j)
        secular.write_vectors(block.begin + j, v.at(j, 0), has_left ? u.at(j, 0) : nullptr);
      combine(h_.right, block, v, right);
      if (has_left) combine(h_.left, block, u, left);
    });
  }

 private:
  // Settles each value whose coupling is negligible, or can be rotated into a close neighbour's.
  // `active_` gets the others, in rising order.
  void deflate(double tolerance, double z_weight) {
    const Index tip = h_.is_singular ? h_.first_size - 1 : -1;
    Index sorted = 0;
    for (Index i = 0; i < n_; ++i) {
      fills_[i] = i == tip                                  ? both_halves
                  : std::abs(z_[i]) * z_weight <= tolerance ? settled
                  : i < h_.first_size                       ? first_half
                                                            : second_half;
      if (i != tip && fills_[i] != settled) order_[sorted++] = i;
    }
    std::sort(order_.begin(), order_.begin() + sorted,
              [&](Index i, Index j) { return std::pair(d_[i], i) < std::pair(d_[j], j); });
    if (tip >= 0) {
      active_[count_++] = tip;
      if (std::abs(z_[tip]) < tolerance) z_[tip] = tolerance;
    }
    for (const Index i : order_.first(sorted)) {
      if (count_ > 0 && active_[count_ - 1] != tip && absorb(i, active_[count_ - 1], tolerance))
        --count_;
      active_[count_++] = i;
    }
    if (tip >= 0 && count_ > 1) d_[active_[1]] = std::max(d_[active_[1]], tolerance / 2);
  }

  bool absorb(Index i, Index lower, double tolerance) {
    const double apart = d_[i] - d_[lower], ratio = z_[lower] / z_[i];
    if (apart * std::abs(ratio) > tolerance * mul_add(ratio, ratio, 1.0)) return false;
    const Rotation turn = Rotation::of(z_[i], z_[lower]);
    turn.apply(h_.right.rows, i, lower);
    turn.apply(h_.left.rows, i, lower);
    z_[i] = turn.length;
    d_[lower] += apart * turn.sine * turn.sine;
    d_[i] -= apart * turn.sine * turn.sine;
    if (fills_[i] != fills_[lower]) fills_[i] = both_halves;
    fills_[lower] = settled;
    return true;
  }

  void group_by_fill() {
    Index next = 0;
    for (const Fill fill : {first_half, both_halves, second_half}) {
      for (Index k = 0; k < count_; ++k) {
        if (fills_[active_[k]] == fill) order_[next++] = k;
      }
      ends_[fill] = next;
    }
  }

  void gather(ConstMatrix<T> basis, Matrix<T> to) const {
    parallel_rows(count_, to.cols, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k)
        std::copy_n(basis.at(active_[order_[k]], 0), to.cols, to.at(k, 0));
    });
  }

  void move(Index from, Index to) {
    d_[to] = d_[from];
    for (const Matrix<T>& basis : {h_.right.rows, h_.left.rows})
      std::copy_n(basis.at(from, 0), basis.cols, basis.at(to, 0));
  }

  Range roots_among(Range wanted) const {
    if (wanted.size() == n_ || wanted.size() == 0) return {0, std::min(count_, wanted.size())};
    Vector sorted(d_.begin(), d_.end());
    std::sort(sorted.begin(), sorted.end());
    const auto roots = d_.first(count_);
    return {std::lower_bound(roots.begin(), roots.end(), sorted[wanted.begin]) - roots.begin(),
            std::upper_bound(roots.begin(), roots.end(), sorted[wanted.end - 1]) - roots.begin()};
  }

  void combine(SplitBasis<T> basis, Range block, ConstMatrix<T> weights, ConstMatrix<T> old) const {
    const Matrix<T> out = basis.rows.row_range(block.begin, block.end);
    const Index in_first = ends_[both_halves], in_second = ends_[first_half];
    multiply(out.left(basis.split), weights.left(in_first), old.top(in_first).left(basis.split));
    multiply(out.cols_from(basis.split), weights.cols_from(in_second),
             old.rows_from(in_second).cols_from(basis.split));
  }

  const Halves<T>& h_;
  const std::span<double> d_, z_;
  const Index n_;
  const Scratch<Fill> fills_;
  const Scratch<Index> active_, order_;
  Index count_ = 0, ends_[3] = {};
};

}  // namespace

template <Real T>
void merge(const Halves<T>& halves, Range wanted) {
  Merger<T>(halves).run(wanted);
}

template void merge(const Halves<float>&, Range);
template void merge(const Halves<double>&, Range);

}  // namespace gramian
