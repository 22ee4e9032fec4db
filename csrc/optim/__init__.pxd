"""This package changes the rows of a model.

A loss hands over `gradients`, and `sgd` takes the steps. `rows` works on whole matrices, outside the training loop.
"""
