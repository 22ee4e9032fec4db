"""This package finds the best candidates for a query.

`queries` turns lines into vectors, and `candidates` holds what they are ranked against. The `scorer` defines the one
score that all commands share. `search` gives the best matches, exactly or through an approximate `index`, whose graphs
hold one row for each group of `near_duplicates`. `query_keys` and `duplicates` say which candidates to exclude from a
query's results. `explanations` gives the tokens behind a match, and `pairs` scores given pairs. `single` answers one
string in one native call.
"""
