"""Recognize scikit-learn's handwritten digits four ways, with Gramian and with its peers.

Each method takes the module as an argument: the import is all that differs.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import TypeVar

import numpy as np
import sklearn.linear_model
from numpy.typing import NDArray
from scipy.linalg import cho_solve
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import gramian
import gramian.linalg
import gramian.linear_model

Array = NDArray[np.float64]
Result = TypeVar("Result")

TRAINING_IMAGES = 1500
KERNEL_WIDTH = 1000.0
RIDGE = 1e-3
EPOCHS = 20


@dataclass(frozen=True)
class Task:
    """Find the weights that map `features` to `targets`, then label unseen images with them."""

    features: Array
    targets: Array
    test_features: Array
    test_labels: NDArray[np.int64]

    def accuracy(self, weights: Array) -> float:
        return float(np.mean((self.test_features @ weights).argmax(axis=1) == self.test_labels))

    def error(self, weights: Array) -> float:
        """Return the backward error of a square system, or its like for the normal equations."""
        a, b, norm = self.features, self.targets, np.linalg.norm
        residual = (a @ weights - b) / (norm(a) * norm(weights) + norm(b))
        is_square = a.shape[0] == a.shape[1]
        return float(norm(residual) if is_square else norm(a.T @ residual) / norm(a))


def load_tasks() -> tuple[Task, Task]:
    """Return a kernel ridge system and a regression on raw pixels, both with one-hot targets."""
    images, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(images))
    train, test = order[:TRAINING_IMAGES], order[TRAINING_IMAGES:]
    targets = np.eye(10)[labels[train]]

    kernel = np.exp(-cdist(images, images[train], "sqeuclidean") / KERNEL_WIDTH)
    system = kernel[train] + RIDGE * np.eye(len(train))
    # Some pixels are blank in every image, so the regression is rank-deficient.
    pixels = np.column_stack([images, np.ones(len(images))])
    return (
        Task(system, targets, kernel[test], labels[test]),
        Task(pixels[train], targets, pixels[test], labels[test]),
    )


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """Return the call's result and its median time in seconds."""
    time.sleep(0.15)  # Lets the other library's threads stop spinning.
    result = call()
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def by_cholesky(linalg: ModuleType, task: Task) -> tuple[Array, float]:
    lower, seconds = timed(partial(linalg.cholesky, task.features))
    # NumPy's interface has no triangular solve, so SciPy finishes for both, off the clock.
    return np.asarray(cho_solve((lower, True), task.targets)), seconds


def by_lu(linalg: ModuleType, task: Task) -> tuple[Array, float]:
    return timed(partial(linalg.solve, task.features, task.targets))


def by_least_squares(linalg: ModuleType, task: Task) -> tuple[Array, float]:
    return timed(lambda: linalg.lstsq(task.features, task.targets)[0])


def compare(
    title: str, method: Callable[[ModuleType, Task], tuple[Array, float]], task: Task
) -> None:
    rows, columns = task.features.shape
    print(f"\n{title}, {rows} x {columns}")
    print(f"  {'':<8}{'time':>12}{'backward error':>17}{'test accuracy':>16}")
    seconds = {}
    for name, linalg in {"NumPy": np.linalg, "Gramian": gramian.linalg}.items():
        weights, seconds[name] = method(linalg, task)
        print(
            f"  {name:<8}{seconds[name] * 1e3:>9.2f} ms"
            f"{task.error(weights):>17.1e}{task.accuracy(weights):>16.1%}"
        )
    print(f"  Gramian runs at {seconds['NumPy'] / seconds['Gramian']:.1f}x NumPy's speed.")


def compare_sgd(task: Task) -> None:
    """Fit logistic regression, each digit against the rest, on pixels that were never scaled."""
    rows, columns = task.features.shape
    print(
        f"\n{EPOCHS} epochs of SGD on the pixels (linear_model.SGDClassifier), {rows} x {columns}"
    )
    print(f"  {'':<8}{'time':>12}{'objective':>17}{'test accuracy':>16}")
    modules = {"sklearn": sklearn.linear_model, "Gramian": gramian.linear_model}
    seconds = {}
    for name, module in modules.items():
        model = module.SGDClassifier("log_loss", max_iter=EPOCHS, tol=None, random_state=0)
        _, seconds[name] = timed(partial(model.fit, task.features, task.targets.argmax(axis=1)))
        margins = (2 * task.targets - 1) * model.decision_function(task.features)
        penalty = model.alpha * np.sum(model.coef_**2) / 2
        objective = np.logaddexp(0, -margins).sum() / rows + penalty
        accuracy = model.score(task.test_features, task.test_labels)
        print(f"  {name:<8}{seconds[name] * 1e3:>9.2f} ms{objective:>17.3f}{accuracy:>16.1%}")
    print(f"  Gramian runs at {seconds['sklearn'] / seconds['Gramian']:.1f}x scikit-learn's speed.")


def main() -> None:
    gramian.show_config()
    kernel_system, regression = load_tasks()
    compare("Kernel ridge by Cholesky (linalg.cholesky)", by_cholesky, kernel_system)
    compare("Kernel ridge by LU (linalg.solve)", by_lu, kernel_system)
    compare("Regression on the pixels by QR (linalg.lstsq)", by_least_squares, regression)
    compare_sgd(regression)


if __name__ == "__main__":
    main()
