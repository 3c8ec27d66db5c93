// Copies and products of small integers are exact, so they must equal the plain loops.
#include "blas/copy.hpp"
#include "blas/gemm.hpp"
#include "blas/gemv.hpp"
#include "blas/trsm.hpp"
#include "matrices.hpp"

namespace gramian::test {
namespace {

Part any_part() { return one_of({Part::all, Part::all, Part::lower, Part::upper}); }
Update any_update() { return one_of({Update::assign, Update::add, Update::subtract}); }

Plain updated(const Plain& c, Update update, const Plain& product) {
  return update == Update::assign ? product : update == Update::add ? c + product : c - product;
}

template <Real T, Real Source>
void copies() {
  for (const Index m : edge_sizes<T>(70)) {
    for (const Index n : edge_sizes<T>(70)) {
      for (const Part part : {Part::all, any_part(), any_part()}) {
        start_case({{"bytes", sizeof(T)}, {"from", sizeof(Source)}, {"m", m}, {"n", n}});
        note({"part", part});
        const Plain a = random_matrix(m, n);
        const Operand<Source> from(a.only(part, kNaN<T>));
        const Operand<T> to(m, n);
        copy(from.view(), to.view(), part);
        check(Plain(to) == a.only(part), "a copy has the entries of its source");
      }
    }
  }
}

template <Real T, class Integer>
void copies_from_integers() {
  for (const Index m : edge_sizes<T>(40)) {
    for (const Index n : edge_sizes<T>(40)) {
      start_case({{"bytes", sizeof(T)}, {"from", sizeof(Integer)}, {"m", m}, {"n", n}});
      std::vector<Integer> entries(m * n);
      for (Integer& x : entries) x = Integer(random_below(2000) - 1000);
      const Matrix<Integer> by_rows{entries.data(), m, n, n, 1};
      const Matrix<Integer> repeated{entries.data(), m, n, 0, 1};
      const Matrix<Integer> from = one_of({by_rows, by_rows.transposed(), repeated});
      const Operand<T> to(from.rows, from.cols);
      copy(from, to.view());
      check(Plain(to) == Plain(from), "integers are converted");
    }
  }
}

template <Real T>
void moves_in_place() {
  for (const Index n : edge_sizes<T>(130)) {
    for (int trial = 0; trial < 4; ++trial) {
      start_case({{"bytes", sizeof(T)}, {"n", n}});
      Plain a = random_matrix(n, n);
      const Operand<T> x(a);
      transpose_in_place(x.view());
      check(Plain(x) == a.transposed(), "transpose_in_place");
      mirror_lower(x.view());
      check(Plain(x) == (a = a.only(Part::upper, a.transposed())), "mirror_lower");

      std::vector<Index> swaps(n);
      for (Index i = 0; i < n; ++i) {
        swaps[i] = i + random_below(n - i);
        for (Index j = 0; j < n; ++j) std::swap(a(i, j), a(swaps[i], j));
      }
      swap_rows(x.view(), swaps);
      check(Plain(x) == a, "swap_rows");
      keep_only(x.view(), Part::lower);
      check(Plain(x) == a.only(Part::lower), "keep_only");
    }
  }
}

template <Real T>
void check_product(Index m, Index n, Index depth, Part part) {
  const Update update = any_update();
  start_case({{"bytes", sizeof(T)}, {"m", m}, {"n", n}, {"depth", depth}, {"part", part}});
  note({"update", update});
  const Plain a = random_integers(m, depth), b = random_integers(depth, n);
  const Plain before = random_integers(m, n);
  const Operand<T> c(before), left(a), right(b);
  gemm(c.view(), update, left.view(), right.view(), part);
  check(Plain(c) == updated(before, update, a * b).only(part, before), "gemm");
}

template <Real T>
void small_products() {
  for (const Index m : edge_sizes<T>(70)) {
    for (const Index n : edge_sizes<T>(100)) {
      for (const Index depth : {random_below(3), any_edge_size<T>(20), any_edge_size<T>(70)}) {
        check_product<T>(m, n, depth, any_part());
      }
    }
  }
}

template <Real T>
void blocked_products() {
  for (const Index edge : edge_sizes<T>(2000)) {
    for (int trial = 0; trial < 2; ++trial) {
      const Index small = 17 + random_below(20), other = 17 + random_below(50);
      check_product<T>(edge, small, other, any_part());
      check_product<T>(small, edge, other, any_part());
      check_product<T>(small, other, edge, any_part());
    }
  }
  for (const Part part : {Part::all, Part::lower, Part::upper}) {
    check_product<T>(203, 197, 263, part);  // shared among threads
    check_product<T>(29, 29, 4099, part);   // with a sum that is split
    check_product<T>(1001, 3, 101, part);   // bound by memory
  }
}

template <Real T>
void check_product_with_column(Index m, Index n) {
  const Update update = any_update();
  start_case({{"bytes", sizeof(T)}, {"m", m}, {"n", n}, {"update", update}});
  const Plain a = random_integers(m, n), x = random_integers(n, 1), before = random_integers(m, 1);
  const Operand<T> y(update == Update::assign ? before.with_diagonal(kNaN<T>) : before);
  const Operand<T> matrix(a), column(x);
  gemv(y.view(), update, matrix.view(), column.view());
  check(Plain(y) == updated(before, update, a * x), "gemv");
}

template <Real T>
void products_with_a_column() {
  for (const Index m : edge_sizes<T>(70)) {
    for (const Index n : edge_sizes<T>(70)) check_product_with_column<T>(m, n);
  }
  for (int trial = 0; trial < 6; ++trial) check_product_with_column<T>(301, 203);
}

template <Real T>
void check_triangular_solve(Index n, Index k) {
  const Part part = one_of({Part::lower, Part::upper});
  const Diagonal diagonal = one_of({Diagonal::stored, Diagonal::ones});
  start_case({{"bytes", sizeof(T)}, {"n", n}, {"k", k}, {"part", part}, {"diagonal", diagonal}});
  const Plain a = random_dominant(n).only(part), b = random_matrix(n, k);
  const bool unit = diagonal == Diagonal::ones;
  const Operand<T> t((unit ? a.with_diagonal(kNaN<T>) : a).only(part, kNaN<T>)), x(b);
  solve<T>({t.view(), part, diagonal}, x.view());
  check(is_close<T>((unit ? a.with_diagonal(1) : a) * x, b, 4), "TX = B");
}

template <Real T>
void triangular_solves() {
  for (const Index n : edge_sizes<T>(70)) {
    for (const Index k : edge_sizes<T>(100)) check_triangular_solve<T>(n, k);
  }
  for (const Index n : {127, 128, 129, 257}) {
    for (const Index k : {1, 2, 15, 49}) check_triangular_solve<T>(n, k);
  }
  check_triangular_solve<T>(70, 401);  // shared among threads
}

const Test tests[] = {
    {"blas: copy",
     {copies<float, float>, copies<float, double>, copies<double, float>, copies<double, double>,
      copies_from_integers<float, std::int64_t>, copies_from_integers<double, std::int32_t>}},
    {"blas: moves in place", {moves_in_place<float>, moves_in_place<double>}},
    {"blas: gemm, tiles", {small_products<float>, small_products<double>}},
    {"blas: gemm, blocks", {blocked_products<float>, blocked_products<double>}},
    {"blas: gemv", {products_with_a_column<float>, products_with_a_column<double>}},
    {"blas: trsm", {triangular_solves<float>, triangular_solves<double>}},
};

}  // namespace
}  // namespace gramian::test
