"""The commands of `starspy`: each module here is a command, and each package is a group of commands.

To add `starspy NAME`, write `NAME.py` with a `COMMAND`, as `quantize.py` does. The docstring of the function that it
runs is its help, and its flags are declared in `starspy.config`. To add `starspy GROUP NAME`, put such modules in a
package `GROUP/`; the first paragraph of the package's docstring is the group's help. Nothing needs to be registered.
A name must be a Python identifier. Every module here needs a `COMMAND`, unless its name starts with an underscore.
"""

# Help lists these in the order of a user's work, and any others after them.
LISTED_FIRST = ("train", "test", "embed", "nearest", "predict", "score", "calibrate", "info", "export", "quantize")
