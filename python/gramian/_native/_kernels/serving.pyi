# Ids and top-n lists for the recommenders.
