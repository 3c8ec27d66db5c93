#include "batch/batch.hpp"
#include "batch/group.hpp"
#include "factor/unblocked.hpp"

namespace gramian::batch {

template <Real T>
void qr(const Stack& a, const Stack& q, const Stack& r, Share share) {
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(Group<V> group, auto m) GRAMIAN_INLINE_LAMBDA {
                      Room<V> rooms[2];
                      const Matrix<V> factors = rooms[0].matrix(m, a.first.cols),
                                      basis = rooms[1].matrix(m, q.first.cols);
                      const Index pivots = std::min<Index>(m, factors.cols);
                      V taus[kMostRows];
                      group.gather(a, factors);
                      const MaskOf<V> passed = unblocked::factor_qr(factors, pivots, taus);
                      if (basis.cols > 0) {
                        unblocked::form_q(factors, pivots, taus, basis);
                        group.scatter(basis, q);
                      }
                      unblocked::zero_above_diagonal(factors.transposed());
                      group.scatter(factors.top(r.first.rows), r);
                      return passed;
                    });
}

template void qr<float>(const Stack&, const Stack&, const Stack&, Share);
template void qr<double>(const Stack&, const Stack&, const Stack&, Share);

}  // namespace gramian::batch
