"""This package defines a trained model. It embeds bags, and knows nothing of training, ranking or files.

`embeddings` holds the vocabulary and the matrices, whose `rows` may be quantized. The `encoders` turn a bag's rows into
one vector. A `sparse` term may add exact matches to the scores, and a `calibration` turns them into probabilities.
"""
