"""Training.

`session` goes from flags to a saved model. It reads the text, has `plan` say what an epoch is and
`parameters` lay out the rows, then hands over to `epochs`, which validates, stops early and keeps
`checkpoint`s. `workers` runs the threads, each of them in csrc/hogwild.pyx.
"""
