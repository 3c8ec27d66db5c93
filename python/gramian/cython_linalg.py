"""The factor and solve kernels for Cython code, which may call them without the GIL.

Write ``from gramian.cython_linalg cimport d_lu_factor``. There is no set-up call, and nothing to
link. `cython_linalg.pxd`, beside this file, documents the functions.

Examples
--------
>>> "d_lu_factor" in __pyx_capi__
True
"""

from gramian import _native

if _native.instruction_set == "none":
    raise ImportError(
        "gramian.cython_linalg needs Gramian's compiled module, and none is loaded. "
        "To build it, run `pip install .` in Gramian's source folder."
    )

# A module that cimports this one looks the functions up here when it is imported.
__pyx_capi__ = _native.kernels.c_api
