"""Sizes on either side of every point where the kernels change their ways."""

LANE_LIMIT = 16
VECTORS = (2, 4, 8, 16)
TILES = (4, 8, 12, 24, 48)
LEAVES = (8, 64, 128)
PANELS = (48, 72, 120)
BLOCKED_QR = 192
DEPTH = 256
TALL_BLOCK = 1024


def around(*edges):
    """Each edge with its two neighbours, in order."""
    return sorted({edge + step for edge in edges for step in (-1, 0, 1)})


SIZES = sorted(
    {*range(1, LANE_LIMIT), 50, *around(*VECTORS, *TILES, *LEAVES, *PANELS, BLOCKED_QR, DEPTH)}
)
# Large enough for several panels and several threads.
LARGE_SIZES = (385, 611)
# One size for each path: lanes, a leaf, a recursion, panels.
PATH_SIZES = (3, LANE_LIMIT, LANE_LIMIT + 1, 70, 263)
RIGHT_HAND_SIDES = (1, 2, 15)

_NARROW = ((2, 1), (3, 2), (9, 1), (10, 5), (16, 3), (16, 15), (17, 16), (50, 17), (129, 49))
_BROAD = ((300, 65), (257, 191), (230, 193))
RECTANGLES = tuple(shape for m, n in _NARROW + _BROAD for shape in ((m, n), (n, m)))
# Those that the tree QR takes: whole blocks, a last block of one row, and one shorter than n.
TALL_SHAPES = (
    (1000, 20),
    (4 * TALL_BLOCK - 1, 1),
    (4 * TALL_BLOCK, 8),
    (4 * TALL_BLOCK + 1, 17),
    (7 * TALL_BLOCK + 5, 50),
    (20011, 3),
)
SHAPES = (*((n, n) for n in SIZES), *RECTANGLES, *TALL_SHAPES)
PATH_SHAPES = ((5, 3), (3, 5), (16, 16), (70, 33), (33, 70), (260, 200), (9001, 12))
