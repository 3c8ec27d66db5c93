"""Problems with known minima, numbered as in Hock and Schittkowski (1981)."""

from typing import NamedTuple

import numpy as np

INF = np.inf


class Case(NamedTuple):
    fun: object
    x0: list
    best: float
    eq: object = None
    ineq: object = None
    bounds: object = None

    def arguments(self, units=1.0, of_value=1.0, of_rows=1.0):
        """For `minimize`, with x, the objective and the constraints in other units."""
        units = np.resize(units, len(self.x0))
        constraints = [
            {"type": kind, "fun": lambda x, rows=rows: of_rows * np.array(rows(x / units))}
            for kind, rows in (("eq", self.eq), ("ineq", self.ineq))
            if rows
        ]
        return {
            "fun": lambda x: of_value * self.fun(x / units),
            "x0": self.x0 * units,
            "bounds": self.bounds and np.array(self.bounds) * units[:, None],
            "constraints": constraints,
        }


def _rosenbrock(x):
    return 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2


def _hs100(x):
    a, b, c, d, e, f, g = x
    squares = (a - 10) ** 2 + 5 * (b - 12) ** 2 + 3 * (d - 11) ** 2 + 7 * f**2
    return squares + c**4 + 10 * e**6 + g**4 - 4 * f * g - 10 * f - 8 * g


def _hs100_rows(x):
    a, b, c, d, e, f, g = x
    return [
        127 - 2 * a**2 - 3 * b**4 - c - 4 * d**2 - 5 * e,
        282 - 7 * a - 3 * b - 10 * c**2 - d + e,
        196 - 23 * a - b**2 - 6 * f**2 + 8 * g,
        -4 * a**2 - b**2 + 3 * a * b - 2 * c**2 - 5 * f + 11 * g,
    ]


def _hs106_rows(x):
    a, b, c, d, e, f, g, h = x
    return [
        1 - 0.0025 * (d + f),
        1 - 0.0025 * (e + g - d),
        1 - 0.01 * (h - e),
        a * f - 833.33252 * d - 100 * a + 83333.333,
        b * g - 1250 * e - b * d + 1250 * d,
        c * h - 1250000 - c * e + 2500 * e,
    ]


CASES = {
    "6": Case(lambda x: (1 - x[0]) ** 2, [-1.2, 1], 0, eq=lambda x: 10 * (x[1] - x[0] ** 2)),
    "7": Case(
        lambda x: np.log(1 + x[0] ** 2) - x[1],
        [2, 2],
        -(3**0.5),
        eq=lambda x: (1 + x[0] ** 2) ** 2 + x[1] ** 2 - 4,
    ),
    "8": Case(lambda _: -1.0, [2, 1], -1, eq=lambda x: [x @ x - 25, x[0] * x[1] - 9]),
    "10": Case(
        lambda x: x[0] - x[1],
        [-10, 10],
        -1,
        ineq=lambda x: -3 * x[0] ** 2 + 2 * x[0] * x[1] - x[1] ** 2 + 1,
    ),
    "14": Case(
        lambda x: (x[0] - 2) ** 2 + (x[1] - 1) ** 2,
        [2, 2],
        9 - 2.875 * 7**0.5,
        eq=lambda x: x[0] - 2 * x[1] + 1,
        ineq=lambda x: 1 - x[0] ** 2 / 4 - x[1] ** 2,
    ),
    "21": Case(
        lambda x: x[0] ** 2 / 100 + x[1] ** 2 - 100,
        [-1, -1],
        -99.96,
        ineq=lambda x: 10 * x[0] - x[1] - 10,
        bounds=[(2, 50), (-50, 50)],
    ),
    "27": Case(
        lambda x: (x[0] - 1) ** 2 / 100 + (x[1] - x[0] ** 2) ** 2,
        [2, 2, 2],
        0.04,
        eq=lambda x: x[0] + x[2] ** 2 + 1,
    ),
    "35": Case(
        lambda x: 9 - x @ [8, 6, 4] + x @ [[2, 1, 1], [1, 2, 0], [1, 0, 1]] @ x,
        [0.5, 0.5, 0.5],
        1 / 9,
        ineq=lambda x: 3 - x @ [1, 1, 2],
        bounds=[(0, INF)] * 3,
    ),
    "37": Case(
        lambda x: -x.prod(),
        [10, 10, 10],
        -3456,
        ineq=lambda x: [72 - x @ [1, 2, 2], x @ [1, 2, 2]],
        bounds=[(0, 42)] * 3,
    ),
    "39": Case(
        lambda x: -x[0],
        [2, 2, 2, 2],
        -1,
        eq=lambda x: [x[1] - x[0] ** 3 - x[2] ** 2, x[0] ** 2 - x[1] - x[3] ** 2],
    ),
    "40": Case(
        lambda x: -x.prod(),
        [0.8] * 4,
        -0.25,
        eq=lambda x: [x[0] ** 3 + x[1] ** 2 - 1, x[0] ** 2 * x[3] - x[2], x[3] ** 2 - x[1]],
    ),
    "43": Case(
        lambda x: x**2 @ [1, 1, 2, 1] + x @ [-5, -5, -21, 7],
        [0, 0, 0, 0],
        -44,
        ineq=lambda x: [
            8 - x @ x - x @ [1, -1, 1, -1],
            10 - x**2 @ [1, 2, 1, 2] + x[0] + x[3],
            5 - x**2 @ [2, 1, 1, 0] - x @ [2, -1, 0, -1],
        ],
    ),
    "65": Case(
        lambda x: (x[0] - x[1]) ** 2 + (x[0] + x[1] - 10) ** 2 / 9 + (x[2] - 5) ** 2,
        [-5, 5, 0],
        0.9535288567,
        ineq=lambda x: 48 - x @ x,
        bounds=[(-4.5, 4.5), (-4.5, 4.5), (-5, 5)],
    ),
    "71": Case(
        lambda x: x[0] * x[3] * x[:3].sum() + x[2],
        [1, 5, 5, 1],
        17.0140173,
        eq=lambda x: x @ x - 40,
        ineq=lambda x: x.prod() - 25,
        bounds=[(1, 5)] * 4,
    ),
    "78": Case(
        lambda x: x.prod(),
        [-2, 1.5, 2, -1, -1],
        -2.91970041,
        eq=lambda x: [x @ x - 10, x[1] * x[2] - 5 * x[3] * x[4], x[0] ** 3 + x[1] ** 3 + 1],
    ),
    "100": Case(_hs100, [1, 2, 0, 4, 0, 1, 1], 680.6300573, ineq=_hs100_rows),
    "106": Case(
        lambda x: x[:3].sum(),
        [5000, 5000, 5000, 200, 350, 150, 225, 425],
        7049.24802,
        ineq=_hs106_rows,
        bounds=[(100, 1e4), (1e3, 1e4), (1e3, 1e4)] + [(10, 1e3)] * 5,
    ),
    "rosenbrock-disc": Case(_rosenbrock, [0, 0], 0.04567480872, ineq=lambda x: 1 - x @ x),
    "maratos": Case(lambda x: 2 * (x @ x - 1) - x[0], [0.8, 0.6], -1, eq=lambda x: x @ x - 1),
    "from-the-centre": Case(lambda x: x[0] + x[1], [0, 0], -2, eq=lambda x: x @ x - 2),
    "redundant": Case(lambda x: x @ x, [3, 1], 0.5, eq=lambda x: [x.sum() - 1, 2 * x.sum() - 2]),
    "slack": Case(lambda x: (x - 1) @ (x - 1), [3, 0], 0, ineq=lambda x: 20 - x @ x),
    "nearly-zero": Case(lambda x: (x - 2) @ (x - 2), [1e-12, 1], 2, ineq=lambda x: 2 - x.sum()),
    "cubic": Case(lambda x: -(x[0] ** 3), [0.5], -1, ineq=lambda x: 1 - x),
}
