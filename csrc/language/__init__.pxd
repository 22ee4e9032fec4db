"""This package has the hot loops of starspy/language/. `chart` fills the chart of CYK.

`ngrams` counts n-grams in hash tables, and looks them up there.
"""
