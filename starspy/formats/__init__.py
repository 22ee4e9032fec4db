"""Model files.

`tensors` is the safetensors container, and `native` puts a model in it. `starspace` and `vectors` are the
formats of other programs. `loading` tells them apart, and `saving` writes any of them.
"""
