// Gives each instruction set's module its own name, so that the bindings compile only once.
#include <Python.h>

extern "C" PyObject* PyInit__gramian();

PyMODINIT_FUNC GRAMIAN_ENTRY() { return PyInit__gramian(); }
