# Nonnegative factorization.
