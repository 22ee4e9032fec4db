"""Models that prepare text for the embeddings. Nothing in the core imports them.

`lm` gives a sentence its probability, and `grammar` finds its phrases. `trees` reads and writes bracketed trees, and
`lines` gives a block's text.
"""
