"""This package holds all that needs PyTorch. It is imported only when a model or a flag asks for a network.

`layers` has the recurrent, attention and Transformer modules. `encoders` and `translator` build networks of them, and
`pretrained` wraps one of Hugging Face's. `networks` picks the network that the settings describe. `embedding` runs an
encoder on bags, and `beam` searches a translator's outputs. `likelihood` is a translator's loss. `ranking` and
`translating` take steps of training, through `optimiser`. `devices` says where all that runs, and `precision` in what
numbers.
"""

from starspy.system.extras import require

require("torch", "neural", "a neural network")
