"""Recommend films from MovieLens ratings.

    python examples/films.py [PATH]

PATH is the folder of a MovieLens download, with ratings.csv and movies.csv, or a .npz file with the
arrays user, item, rating, user_ids and item_ids. The default is such a file under GRAMIAN_DATA,
which has no titles, so that films show as their MovieLens ids.
"""

import argparse
import csv
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramian.recommend import ImplicitALS, MatrixFactorization

Array = NDArray[Any]


def load(path: Path) -> tuple[Array, Array, dict[int, str]]:
    """Return (user, film) pairs, their stars, and whatever titles there are."""
    if not path.is_dir():
        with np.load(path) as file:
            pairs = np.column_stack(
                [file["user_ids"][file["user"]], file["item_ids"][file["item"]]]
            )
            return pairs, file["rating"], {}
    table = np.loadtxt(path / "ratings.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2))
    with (path / "movies.csv").open(encoding="utf-8", newline="") as lines:
        titles = {int(row["movieId"]): row["title"] for row in csv.DictReader(lines)}
    return table[:, :2].astype(np.int64), table[:, 2], titles


def main(path: Path) -> None:
    pairs, stars, titles = load(path)

    def title(film: int) -> str:
        return titles.get(film, f"film {film}")

    def show(heading: str, films: Array, scores: Array) -> None:
        print(f"\n{heading}")
        for film, score in zip(films, scores, strict=True):
            print(f"  {score:5.2f}  {title(film)}")

    # Hold out a tenth, to see how good the predictions are.
    held = np.random.default_rng(0).random(len(stars)) < 0.1
    model = MatrixFactorization().fit(pairs[~held], stars[~held])
    error = np.sqrt(np.mean((model.predict(pairs[held]) - stars[held]) ** 2))
    print(
        f"{len(stars)} ratings. Held-out RMSE: {error:.3f}, against {stars.std():.3f} for the mean"
    )

    model.fit(pairs, stars)
    user = pairs[0, 0]
    show(f"User {user} would rate highest", *model.recommend(user, 5, return_scores=True))
    show("Someone we know nothing of would", *model.recommend("stranger", 5, return_scores=True))

    # Who watched what says more about which films go together than the stars do.
    watched = ImplicitALS().fit(pairs)
    show(f"User {user} is likeliest to watch", *watched.recommend(user, 5, return_scores=True))
    favourite = watched.recommend("stranger", 1)[0]
    alike, cosines = watched.similar_items(favourite, 5, return_scores=True)
    show(f"Watched by the same people as {title(favourite)}", alike, cosines)

    # A new user needs no refit.
    model.add_users([("newcomer", film) for film in alike], np.full(len(alike), 5))
    heading = "A newcomer who loves those would rate highest"
    show(heading, *model.recommend("newcomer", 5, return_scores=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Recommend films from MovieLens ratings.")
    parser.add_argument("path", nargs="?", type=Path, help="a MovieLens folder, or a .npz file")
    folder = os.environ.get("GRAMIAN_DATA")
    default = Path(folder, "ratings", "movielens_latest_small.npz") if folder else None
    source = parser.parse_args().path or default
    if source is None or not source.exists():
        parser.error("give the path of the MovieLens data, or set GRAMIAN_DATA")
    main(source)
