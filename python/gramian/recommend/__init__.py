"""Recommenders: models of what users think of items, and the lists that follow from them."""

from gramian._public import publish

__all__: list[str] = []
publish(__name__, __all__)
