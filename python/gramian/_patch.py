"""Swaps our functions into `numpy.linalg` and `scipy.linalg`, and back."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from types import ModuleType

from gramian._stand_in import Function, StandIn

_FACES = {"numpy.linalg": "gramian.linalg", "scipy.linalg": "gramian.scipy.linalg"}

# Takes a name such as "numpy.linalg.solve" and our function, and returns what to call instead.
Decorator = Callable[[str, Function], Function]

_lock = threading.Lock()
_holders: set["Patch"] = set()
_displaced: dict[tuple[ModuleType, str], Function] = {}


def _accelerated() -> Iterator[tuple[ModuleType, str, Function]]:
    for peer_name, face_name in _FACES.items():
        peer, face = import_module(peer_name), import_module(face_name)
        for name in face.ACCELERATED:
            yield peer, name, getattr(face, name)


def _restore() -> None:
    while _displaced:
        (peer, name), original = _displaced.popitem()
        setattr(peer, name, original)


class Patch(AbstractContextManager[None]):
    """A hold on the patch, which stays in place until the last hold is gone."""

    def __init__(self, decorate: Decorator | None = None) -> None:
        # Imports finish first, so that SciPy and our faces bind the true originals.
        functions = list(_accelerated())
        with _lock:
            for peer, name, ours in () if _holders else functions:
                original = _displaced[peer, name] = getattr(peer, name)
                if decorate:
                    ours = StandIn(decorate(f"{peer.__name__}.{name}", ours), original)
                elif hasattr(original, "_implementation"):  # it dispatches to foreign arrays
                    ours = StandIn(ours, original)
                setattr(peer, name, ours)
            _holders.add(self)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        with _lock:
            _holders.discard(self)
            if not _holders:
                _restore()


def patch() -> AbstractContextManager[None]:
    """Make `numpy.linalg` and `scipy.linalg` call Gramian, in every thread.

    The patch takes effect at once and lasts until `unpatch`. In a ``with`` statement it lasts to
    the end of the block, or for as long as another call of `patch` still wants it.

    Notes
    -----
    ``from numpy.linalg import solve`` keeps whichever function was there when it ran, so patch
    before importing the code that should gain, or run it with ``python -m gramian``. Such an
    original does not pickle by name while the patch is on.

    NumPy's names hold thin wrappers that equal the originals and bear their names, so that Dask
    arrays, quantities with units and the like still recognize them.

    A forked child process inherits the patch. One started by "spawn" or "forkserver", or by
    joblib, does not: give its pool ``initializer=gramian.patch``.

    Examples
    --------
    >>> with patch():
    ...     np.linalg.solve
    <gramian.linalg.solve, patched in>
    """
    return Patch()


def unpatch() -> None:
    """Undo every call of `patch`, putting back the very functions that it displaced.

    Examples
    --------
    >>> before = np.linalg.solve
    >>> _ = patch()
    >>> unpatch()
    >>> np.linalg.solve is before
    True
    """
    with _lock:
        _holders.clear()
        _restore()
