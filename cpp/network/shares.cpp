#include "blas/rows.hpp"
#include "core/cancellation.hpp"
#include "network/network.hpp"

namespace gramian::network {

Vector nonzero_shares(const Samples& x) {
  using V = Vec<double>;
  Vector shares(round_up(x.cols, kLanes<double>));
  double total = 0;
  for (Index i = 0; i < x.rows; checkpoint_at(++i)) {
    total += x.weight(i);
    for (Index e = x.is_sparse() ? x.starts[i] : 0; x.is_sparse() && e < x.starts[i + 1]; ++e)
      shares[x.columns[e]] += x.values[e] != 0 ? x.weight(i) : 0;
  }
  if (!x.is_sparse()) {
    visit_rows<double>(x.dense, 0, x.rows, [&](Index i, const double* row) {
      const V weight(x.weight(i));
      double* const sums = shares.data();
      for_each_vector<double>(0, x.cols, [&](Index j, auto lanes) {
        store(sums + j, load(sums + j) + select(lanes.load(row + j) == V(0), V(0), weight));
      });
      checkpoint_at(i);
    });
  }
  shares.resize(x.cols);
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace gramian::network
