#include "batch/batch.hpp"
#include "batch/group.hpp"
#include "factor/unblocked.hpp"

namespace gramian::batch {

template <Real T>
void cholesky(const Stack& a, Part part, const Stack& factor, Share share) {
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(Group<V> group, auto n) GRAMIAN_INLINE_LAMBDA {
                      Room<V> room;
                      const Matrix<V> matrix = room.matrix(n, n);
                      group.gather(a, matrix);
                      if (part == Part::upper) unblocked::transpose(matrix);
                      const V failed = unblocked::factor_cholesky(matrix);
                      unblocked::zero_above_diagonal(matrix);
                      if (part == Part::upper) unblocked::transpose(matrix);
                      return group.deliver(failed == V(T(n)), matrix, factor);
                    });
}

template void cholesky<float>(const Stack&, Part, const Stack&, Share);
template void cholesky<double>(const Stack&, Part, const Stack&, Share);

}  // namespace gramian::batch
