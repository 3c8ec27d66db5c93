# Walks on graphs.
