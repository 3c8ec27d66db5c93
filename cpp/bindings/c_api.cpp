// The table behind `cimport gramian.cython_linalg`. Cython finds a function as a capsule that is
// named after its C signature, so each name here must match cython_linalg.pxd.
#include <deque>
#include <string>

#include "bindings/call.hpp"
#include "factor/cholesky.hpp"
#include "factor/lu.hpp"
#include "factor/tall_qr.hpp"
#include "solve/solver.hpp"

namespace gramian::bindings {
namespace {

using Size = Py_ssize_t;
enum Failure : Size { kNoMemory = -1, kBadArgument = -2, kNotFinite = -3, kIllConditioned = -4 };

// A row-major matrix whose rows are `stride` entries apart.
template <class T>
Matrix<T> rows_of(T* data, Size rows, Size cols, Size stride) {
  if (rows < 0 || cols < 0 || stride < cols) throw std::invalid_argument("shape");
  return {data, rows, cols, stride, 1};
}

Size code(Status status) { return status.bad_pivot + 1; }

Size code(Verdict verdict) {
  if (verdict.kind == Verdict::sound) return 0;
  if (verdict.kind == Verdict::non_finite) return kNotFinite;
  return verdict.kind == Verdict::ill_conditioned ? kIllConditioned : Size(verdict.value) + 1;
}

template <class Work>
Size guarded(const Work& work) noexcept {
  try {
    return work();
  } catch (const std::invalid_argument&) {
    return kBadArgument;
  } catch (const std::bad_alloc&) {
    return kNoMemory;
  }
}

template <Real T>
struct Functions {
  static Size lu_factor(Size m, Size n, T* a, Size lda, std::int64_t* swaps) {
    return guarded([&] {
      return code(
          factor_lu(rows_of(a, m, n, lda), {swaps, swaps + std::max<Size>(std::min(m, n), 0)}));
    });
  }

  static Size lu_solve(Size n, Size k, const T* lu, Size lda, const std::int64_t* swaps, T* b,
                       Size ldb, int transposed) {
    return guarded([&]() -> Size {
      const ConstMatrix<T> factors = rows_of(lu, n, n, lda);
      if (std::any_of(swaps, swaps + n, [&](Index row) { return row < 0 || row >= n; }))
        return kBadArgument;
      LU<T>{factors, {swaps, swaps + n}}.solve(rows_of(b, n, k, ldb), Transpose(transposed != 0));
      return 0;
    });
  }

  static Size cholesky(Size n, T* a, Size lda) {
    return guarded([&] { return code(factor_cholesky(rows_of(a, n, n, lda))); });
  }

  static Size cho_solve(Size n, Size k, const T* l, Size lda, T* b, Size ldb) {
    return guarded([&] { return solve_cholesky(rows_of(l, n, n, lda), rows_of(b, n, k, ldb)), 0; });
  }

  static Size solve_triangular(Size n, Size k, const T* a, Size lda, T* b, Size ldb, int is_lower,
                               int transposed) {
    return guarded([&] {
      const Triangle<T> t{rows_of(a, n, n, lda), is_lower ? Part::lower : Part::upper};
      const Status status = first_zero<T>(t.matrix.diagonal());
      if (status) gramian::solve(t, rows_of(b, n, k, ldb), Transpose(transposed != 0));
      return code(status);
    });
  }

  static Size qr(Size m, Size n, const T* a, Size lda, T* q, Size ldq, T* r, Size ldr) {
    const Size k = std::min(m, n);
    return guarded([&] {
      return factor_qr_explicitly(rows_of(a, m, n, lda), rows_of(q, m, k, ldq),
                                  rows_of(r, k, n, ldr)),
             0;
    });
  }

  static Size solve(Size n, Size k, const T* a, Size lda, T* b, Size ldb) {
    return guarded([&] {
      return code(solve_system(rows_of(a, n, n, lda), Structure::unknown, rows_of(b, n, k, ldb)));
    });
  }
};

template <class T>
std::string spelling() {
  if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_pointer_t<T>;
    using Plain = std::remove_const_t<Target>;
    return (Real<Plain> ? spelling<Plain>() : "int64_t") +
           (std::is_const_v<Target> ? " const *" : " *");
  }
  return std::is_same_v<T, double>  ? "double"
         : std::is_same_v<T, float> ? "float"
         : std::is_same_v<T, int>   ? "int"
                                    : "Py_ssize_t";
}

template <class... Arguments>
py::capsule capsule(Size (*function)(Arguments...)) {
  static std::deque<std::string> signatures;  // a capsule does not own its name
  std::string list = ((", " + spelling<Arguments>()) + ...);
  signatures.push_back("Py_ssize_t (" + list.substr(2) + ")");
  return py::capsule(reinterpret_cast<void*>(function), signatures.back().c_str());
}

template <Real T>
void add_functions(py::dict& table, const std::string& prefix) {
  const auto add = [&](const char* name, auto function) {
    table[py::str(prefix + name)] = capsule(function);
  };
  add("lu_factor", Functions<T>::lu_factor);
  add("lu_solve", Functions<T>::lu_solve);
  add("cholesky", Functions<T>::cholesky);
  add("cho_solve", Functions<T>::cho_solve);
  add("solve_triangular", Functions<T>::solve_triangular);
  add("qr", Functions<T>::qr);
  add("solve", Functions<T>::solve);
}

}  // namespace

void bind_c_api(py::module_& module) {
  py::dict table;
  add_functions<double>(table, "d_");
  add_functions<float>(table, "s_");
  module.attr("c_api") = table;
}

}  // namespace gramian::bindings
