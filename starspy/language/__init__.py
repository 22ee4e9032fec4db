"""Models that prepare text for the embeddings. Nothing in the core imports them.

`lm` gives a sentence its probability, `grammar` finds its phrases, and `coref` links those that mean the same. `trees`
reads and writes bracketed trees, and `lines` gives a block's text.
"""
