"""This package updates a trained model with new lines, which is `-initModel` with `-update true`.

`planning` compares the model with the new lines. Its `update` scales the steps and widens the negatives, and
`rehearsal` supplies old lines to train on. `summary` records in each model what those will need.
"""
