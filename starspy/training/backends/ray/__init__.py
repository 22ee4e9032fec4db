"""This package trains on several machines, over Ray.

`connection` joins a cluster, or starts a private one. The `driver` holds the model and divides each epoch into rounds.
Each `worker` reads one of the `shares` of the text, and trains on it with the same threads as one machine does. After
each round, `exchange` merges the rows that the workers have changed.
"""
