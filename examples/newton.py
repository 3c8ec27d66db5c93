"""Newton's method against gradient descent, for logistic regression.

    python examples/newton.py [--wine wine_red.npz] [--out FOLDER]

Both run from all zeros and from all ones, on generated data and on the red wine data of Cortez,
Cerdeira, Almeida, Matos and Reis (2009), whose features are left unscaled. Without --wine, that is
looked for under GRAMIAN_DATA. Each data set gets a table and a figure.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from gramian import plot
from gramian.optimize import minimize

Array = NDArray[np.float64]


class Logistic:
    """Σ log(1 + exp(-y xᵀw)) + ‖w‖² / 2, with a column of ones in X and labels of -1 and 1."""

    def __init__(self, x: Array, is_positive: NDArray[np.bool]) -> None:
        self.signed = np.column_stack([np.ones(len(x)), x]) * np.where(is_positive, 1, -1)[:, None]

    def value(self, w: Array) -> float:
        return float(np.logaddexp(0, -(self.signed @ w)).sum() + w @ w / 2)

    def gradient(self, w: Array) -> Array:
        return np.asarray(w - expit(-(self.signed @ w)) @ self.signed)

    def hessian(self, w: Array) -> Array:
        margins = self.signed @ w
        rows = self.signed * np.sqrt(expit(margins) * expit(-margins))[:, None]
        return np.asarray(rows.T @ rows + np.eye(len(w)))


def generated(rows: int, columns: int) -> Logistic:
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, columns))
    chances = expit(x @ generator.normal(size=columns) * 3 / columns**0.5)
    return Logistic(x, generator.random(rows) < chances)


def compare(name: str, f: Logistic, folder: Path) -> None:
    runs: dict[str, Any] = {}
    for start, fill in (("zeros", 0.0), ("ones", 1.0)):
        w = np.full(f.signed.shape[1], fill)
        for method, hessian in (("newton", f.hessian), ("gradient", None)):
            runs[f"{method} from {start}"] = minimize(
                f.value,
                w,
                method=method,
                jac=f.gradient,
                hess=hessian,
                step="backtracking",
                options={"maxiter": 500},
            )
    print(f"{name:22}iterations  evaluations  seconds     objective")
    for label, run in runs.items():
        counts = f"{run.nit:10}{run.nfev:13}{run.history.time[-1]:9.3f}"
        print(f"  {label:20}{counts}{run.fun:14.6f}  {run.status.name.lower()}")

    figure, axes = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
    plot.convergence(runs, ax=axes[0, 0]).set_xscale("symlog", linthresh=1)
    axes[0, 0].set_xlim(left=0)
    plot.convergence(runs, "time", ax=axes[0, 1])
    plot.step_sizes(runs, ax=axes[1, 0])
    plot.evaluations(runs, ax=axes[1, 1])
    figure.suptitle(f"Logistic regression on {name} data")
    figure.savefig(folder / f"newton-{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description="Newton's method against gradient descent.")
    data = os.environ.get("GRAMIAN_DATA")
    parser.add_argument("--wine", default=data and Path(data, "tabular", "wine_red.npz"))
    parser.add_argument("--shape", nargs=2, type=int, default=(4500, 1000), help="to generate")
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.wine:
        with np.load(arguments.wine) as wine:
            compare("wine", Logistic(wine["X"], wine["y"] > 5), arguments.out)
    else:
        print("Skipping the wine data: pass --wine, or set GRAMIAN_DATA.")
    compare("generated", generated(*arguments.shape), arguments.out)


if __name__ == "__main__":
    main()
