# Multilevel graph clustering.
