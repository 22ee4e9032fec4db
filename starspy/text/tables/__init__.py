"""This package reads tables, and turns their rows into the lines that the rest of `text` reads.

`files` opens a table's files for DuckDB, whose connection is in `database`. A `table` finds the named columns in its
`header`, and fetches their cells. A `layout` says which columns make a line, `cells` writes those lines, and `events`
gathers each user's items into one. `source` puts it all behind the interface of an `Input`, and `advice` suggests
flags for a table that came without any.
"""
