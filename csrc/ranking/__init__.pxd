"""This package does exact search. `ranking` scores a block of queries against all candidates, and keeps the best."""
