# Sparse principal components.
