"""Training on several machines, over Ray.

`driver` holds the model and leads the rounds. Each `worker` reads its share of the text, by `shares`,
and trains on it with the same threads as one machine does. `exchange` is what passes between them.
`connection` joins a cluster, or starts a private one.
"""
