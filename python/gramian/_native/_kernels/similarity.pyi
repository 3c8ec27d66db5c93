# Distances and kernel matrices.
