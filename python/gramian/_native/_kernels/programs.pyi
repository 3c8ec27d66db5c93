# Quadratic and linear programs.
