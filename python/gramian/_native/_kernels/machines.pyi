# Factorization machines.
