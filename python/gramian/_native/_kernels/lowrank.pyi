# Factorization of observed entries.
