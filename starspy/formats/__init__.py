"""This package reads and writes model files, both starspy's own and those of other programs.

`loading` gets a file's bytes from `mapping`, detects the format and hands them to its reader. `overrides` then applies
the user's settings. `saving` writes or exports a model in any format.

`container` is the safetensors layout of all of starspy's own files, and `migration` upgrades those of version 1.
`model_file` stores a model in it, with any `sparse_term`, and `quantized` stores a smaller one. docs/model-file.md
describes them.

`starspace`, `vectors` and `npz` are the formats of other programs, and `text_limits` warns of what an export lacks.
`calibrations` saves the work of `starspy calibrate`.
"""
