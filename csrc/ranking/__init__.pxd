"""Exact search: `ranking` scores a kernel of queries against all candidates, and keeps the best."""
