#include "batch/group.hpp"
#include "batch/householder.hpp"

namespace gramian::batch {

template <Real T>
void qr(const Stack& a, const Stack& q, const Stack& r, Share share) {
  for_each_group<T>(share, a.first.rows,
                    [&]<class V>(auto members, Room<V> room, auto m) GRAMIAN_INLINE_LAMBDA {
                      // The last row needs no reflection.
                      const Rows<V> work = room.take(m, a.first.cols),
                                    vectors = room.take(std::min<Index>(m - 1, work.cols), m);
                      const Rows<V> basis = room.take(m, q.first.cols);
                      members.gather(a, work);
                      const MaskOf<V> passed = factor_qr(work, vectors);
                      members.scatter(passed, work.top(r.first.rows), r);
                      if (basis.cols == 0) return passed;
                      basis.set_identity();
                      for (Index j = vectors.rows - 1; j >= 0; --j) reflect(vectors, j, basis, j);
                      members.scatter(passed, basis, q);
                      return passed;
                    });
}

template void qr<float>(const Stack&, const Stack&, const Stack&, Share);
template void qr<double>(const Stack&, const Stack&, const Stack&, Share);

}  // namespace gramian::batch
