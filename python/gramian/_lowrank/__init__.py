"""Factorization of a matrix from some of its entries: what the models that do so share.

A model is its `Entries`, a loss, penalties on the columns of the factors, and a solver.

- `complete` fits U, V and biases under one loss, by any of four solvers, and `fit_implicit` under
  the loss of implicit feedback. Each returns a `Model`, which scores pairs and folds in new rows.
- `improve`, `solve_rows`, `balance` and `descend` are the steps that they are made of.
"""

from gramian._lowrank._completion import SOLVERS, complete
from gramian._lowrank._descent import descend
from gramian._lowrank._entries import Entries
from gramian._lowrank._factors import balance, new_factor
from gramian._lowrank._implicit import fit_implicit, fold_in_implicit
from gramian._lowrank._model import Model
from gramian._lowrank._rows import Term, improve, solve_rows
from gramian._lowrank._watch import Watch

__all__ = [
    "SOLVERS",
    "Entries",
    "Model",
    "Term",
    "Watch",
    "balance",
    "complete",
    "descend",
    "fit_implicit",
    "fold_in_implicit",
    "improve",
    "new_factor",
    "solve_rows",
]
