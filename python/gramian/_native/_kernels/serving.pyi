# Ids and top-n lists for the recommenders. Numbers of users and items are int32.
from gramian._arrays import Array

# (the row where each first appears, numbers) of a vector whose entries are equal if their bytes are
def number_keys(ids: Array, /) -> tuple[Array, Array]: ...

# (the distinct ids in ascending order, numbers) of an int64 vector
def number_integers(ids: Array, /) -> tuple[Array, Array]: ...

# The place of each id among the ascending `known`, or -1.
def find_integers(known: Array, ids: Array, /) -> Array: ...

# For each seen item, a row of items that its user has not seen, or of -1 if there are none.
def draw_unseen(starts: Array, seen: Array, items: int, draws: int, seed: int, /) -> Array: ...

class Catalogue:
    def __init__(self, factors: Array, biases: Array, typical_norm: float, /) -> None: ...

    # (items, scores, whether every list is full). User -1 has the factors `stranger`. Empty
    # `starts` exclude nothing. A short list ends in items of -1.
    def top(
        self, users: Array, factors: Array, stranger: Array, starts: Array, seen: Array, n: int, /
    ) -> tuple[Array, Array, bool]: ...
