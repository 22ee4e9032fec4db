"""Going on from a trained model, which is `-initModel` with `-update true`.

`update` scales the steps and widens the negatives, and `rehearsal` supplies old lines to train on. `summary` records in
each model what those two will need.
"""
