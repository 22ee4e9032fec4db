"""The extensions that are built from csrc/, each typed by a stub here. `structs` has the settings that they take.

Native code computes without the GIL and prints nothing. It trusts its arguments, so Python checks them first.
"""
