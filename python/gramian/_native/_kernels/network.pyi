# Multilayer perceptrons.
