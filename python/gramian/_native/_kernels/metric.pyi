# Metric learning.
