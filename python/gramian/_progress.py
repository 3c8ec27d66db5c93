"""What an iterative fit tells its user: a progress bar, and how it ended."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sklearn.exceptions import ConvergenceWarning

from gramian._trouble import warn

_NO_PROGRESS = nullcontext()

_WARNINGS = {
    "out_of_iterations": "did not converge within max_iter iterations. Raise max_iter or tol.",
    "stalled": "stopped short, where rounding hid any further gain. Add a penalty or raise tol.",
    "separable": "found the data separable, wholly or in part, so without a penalty no finite "
    "coefficients are best. The predictions hold, but the largest coefficients mean nothing.",
}


def heed(name: str, outcomes: Sequence[str]) -> None:
    """Raise if a fit diverged, and warn once if any stopped short."""
    if "diverged" in outcomes:
        raise ValueError(
            f"{name} diverged: floating-point overflow occurred. Scale the data, or if there is "
            "a learning_rate, lower eta0 or use learning_rate='auto'."
        )
    for outcome in dict.fromkeys(outcomes):
        if outcome != "converged":
            warn(f"{name} {_WARNINGS[outcome]}", ConvergenceWarning)


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], object]]:
    """Give a kernel's `on_iteration`."""
    from tqdm.auto import tqdm

    with tqdm(desc=name) as bar:

        def advance(objective: float) -> None:
            bar.set_postfix(objective=objective, refresh=False)
            bar.update()

        yield advance


def progress_if(
    verbose: bool | int, name: str
) -> AbstractContextManager[Callable[[float], object] | None]:
    return progress_bar(name) if verbose else _NO_PROGRESS
