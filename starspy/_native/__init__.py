"""This package holds the extensions that are built from csrc/, each with a stub that gives its types.

`words`, `scanning`, `lookup` and `assembly` turn text into a corpus. `sampling`, `hogwild` and `rows` train on it, and
`embedding`, `ranking`, `explaining` and `single` answer queries. `features`, `matrices` and `classifier` serve the
sparse term. `glove`, `ngrams` and `chart` are the loops of GloVe, language models and grammars. `parsing` and
`printing` read and write vectors as text. `dispatch` picks the vector kernels, and `traps` handles bus errors.
`structs` has the settings that the extensions take.

Native code computes without the GIL and prints nothing. It trusts its arguments, so Python checks them first.
"""
