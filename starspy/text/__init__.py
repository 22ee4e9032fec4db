"""This package turns lines of text into a corpus of row numbers.

`inputs` opens a command's files. `sources` cuts a text into blocks of whole `lines`. `tables` does that for files with
`table_names`, and `labelled` for texts whose labels come apart; their `labels` become tokens. The `tokeniser` numbers
each block's token types, `counting` chooses the `vocabulary` from them, and `assembly` turns the tokens into a
`corpus`. `reading` does all of that for a training text, and lets a large one `spill` to disk. `line_stats` and
`misreading` say why lines cannot be used. `names` holds many strings in two arrays, `spaces` lists the separators,
`characters` has the rules for raw text, and `subwords` learns word pieces. `triples` reads a graph, and `negatives`
finds a line's own. A `splitter` applies a tokeniser of Hugging Face's.
"""
