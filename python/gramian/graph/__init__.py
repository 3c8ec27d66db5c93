"""Partitions, centralities and predictions on graphs."""
