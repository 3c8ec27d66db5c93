"""Quadratic and linear programs, constrained least squares, and dual decomposition."""
