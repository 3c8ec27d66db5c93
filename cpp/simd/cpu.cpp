// The module `_cpu`, built at baseline: which of the other modules this processor and its
// operating system can run. One built for a level that they lack would import and then crash.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <xsimd/config/xsimd_cpuid.hpp>

namespace {

PyObject* instruction_sets(PyObject*, PyObject*) {
#if defined(__x86_64__) || defined(_M_X64)
  const auto cpu = xsimd::available_architectures();
  const bool avx2 = cpu.fma3_avx2;
  const bool avx512 = avx2 && cpu.avx512f && cpu.avx512cd && cpu.avx512dq && cpu.avx512bw;
  if (avx512) return Py_BuildValue("(sss)", "avx512", "avx2", "baseline");
  if (avx2) return Py_BuildValue("(ss)", "avx2", "baseline");
  return Py_BuildValue("(s)", "baseline");
#else
  return Py_BuildValue("(s)", "neon");
#endif
}

PyMethodDef methods[] = {
    {"instruction_sets", instruction_sets, METH_NOARGS, "The levels that run here, best first."},
    {},
};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, methods, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() { return PyModuleDef_Init(&module); }
