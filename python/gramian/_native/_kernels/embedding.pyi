# Neighbours, embeddings and kernel k-means.
