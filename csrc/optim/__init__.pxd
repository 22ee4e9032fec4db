"""Changing rows. `gradients` is what a loss hands over, `sgd` takes the steps, and `rows` works on whole matrices."""
