#include "similarity/conversion.hpp"

#include <stdexcept>

#include "blas/rows.hpp"
#include "core/vector.hpp"

namespace gramian {
namespace {

using V = Vec<double>;
// Beside the largest entry, this much may be rounding: the matrix may once have been float32.
constexpr double kNoise = 1e-4;

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Replaces each entry by function(entry, own[i], own[j]).
template <class Function>
void map_pairs(Matrix<double> a, const Vector& own, Function function) {
  parallel_rows(a.rows, a.cols, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double* const row = a.at(i, 0);
      for_each_vector<double>(0, a.cols, [&](Index j, auto lanes) {
        lanes.store(row + j, function(lanes.load(row + j), V(own[i]), lanes.load(&own[j])));
      });
    }
  });
}

// out = (A + Aᵀ) / 2. Returns the largest magnitude.
double symmetrize(AnyMatrix a, Matrix<double> out, bool is_distance) {
  Vector gaps(a.rows), tops(a.rows);
  copy(a.transposed(), out);
  visit_rows_in_parallel<double>(a, [&](Index i, const double* given) {
    require(all_finite(given, a.cols), "The matrix contains NaN or infinity.");
    double* const row = out.at(i, 0);
    V gap(0), least(0);
    for_each_vector<double>(0, a.cols, [&](Index j, auto lanes) {
      const V one = lanes.load(given + j), other = lanes.load(row + j);
      gap = max(gap, abs(one - other)), least = min(least, one);
      lanes.store(row + j, one * 0.5 + other * 0.5);
    });
    require(!is_distance || none(least < 0.0), "Distances cannot be negative.");
    gaps[i] = largest_lane<double>(gap), tops[i] = max_abs(given, a.cols);
  });
  const double largest = std::ranges::max(tops);
  require(std::ranges::max(gaps) <= kNoise * largest,
          "The matrix is not symmetric. To use its symmetric part, pass (A + A.T) / 2.");
  return largest;
}

void centre(Matrix<double> a, double factor) {
  // Differences from one entry keep an offset that all share out of the sums.
  const double origin = a(0, 0), n = double(a.rows);
  Vector means(a.rows);
  visit_rows_in_parallel<double>(a, [&](Index i, const double* row) {
    const Index whole = round_down(a.cols, kLanes<double>);
    double sum = fold_sum<double>(
        whole, [&](V total, Index j, auto) { return total + (load(row + j) - origin); });
    for (Index j = whole; j < a.cols; ++j) sum += row[j] - origin;
    means[i] = sum / n;
  });
  double grand = 0;
  for (const double mean : means) grand += mean / n;
  require(std::isfinite(grand), "The matrix holds values too large to sum or to square.");
  map_pairs(a, means, [=](V k, V mi, V mj) { return ((k - origin) - (mi + mj) + grand) * factor; });
}

}  // namespace

void convert(Conversion conversion, AnyMatrix a, Matrix<double> out) {
  const bool is_distance = conversion >= Conversion::from_squared_distances;
  const double largest = symmetrize(a, out, is_distance);
  Vector own(out.rows);
  copy(out.diagonal(), column_view(own.data(), out.rows));
  require(!is_distance || std::ranges::max(own) <= kNoise * largest,
          "The diagonal of a matrix of distances must be zero.");
  const auto squares = [](V k, V ki, V kj) { return max((ki - k) + (kj - k), V(0)); };
  switch (conversion) {
    case Conversion::none: return;
    case Conversion::centre: return centre(out, 1);
    case Conversion::normalize:
      require(std::ranges::min(own) >= -kNoise * largest,
              "The diagonal has a negative entry, so this is no kernel. See repair_kernel.");
      for (double& k : own) k = k > 0 ? 1 / std::sqrt(k) : 0;
      map_pairs(out, own, [](V k, V fi, V fj) { return k * min(fi, fj) * max(fi, fj); });
      for (Index i = 0; i < out.rows; ++i) out(i, i) = own[i] > 0;
      return;
    case Conversion::to_squared_distances: return map_pairs(out, own, squares);
    case Conversion::to_distances:
      return map_pairs(out, own, [&](V k, V ki, V kj) { return sqrt(squares(k, ki, kj)); });
    case Conversion::from_distances:
      map_pairs(out, own, [](V d, V, V) { return d * d; });
      [[fallthrough]];
    case Conversion::from_squared_distances: return centre(out, -0.5);
  }
}

}  // namespace gramian
