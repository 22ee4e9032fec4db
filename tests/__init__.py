"""The test suite, in folders that mirror the packages of `starspy`.

`helpers` runs the command and makes text with a planted structure. `reference` states the rules in plain NumPy, for
native code to be compared with. `fuzz` is run on its own, and `fixtures` holds files that other releases wrote.
"""
