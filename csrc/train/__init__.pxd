"""This package holds the training loop, `hogwild`, and its parts, which follow here in the order of a step.

`shuffle` orders an epoch's lines. `examples` makes `pairs` from them, and `batch` adds the negatives. `hot_rows` points
the bags at the thread's own copies. The encoders give vectors and `scores`, from which one of the `losses`, `hinge` or
`softmax`, gives gradients for the optimiser. `sampling` makes the random choices that lie outside the loop.

`network` gives a PyTorch encoder the loss of its vectors. `glove` is a loop of its own, which ranks nothing.
"""
