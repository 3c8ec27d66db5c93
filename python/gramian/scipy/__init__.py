"""Drop-ins for parts of SciPy."""
