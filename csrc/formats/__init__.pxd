"""This package converts between numbers and text.

`printing` writes vectors and matches, and `parsing` reads the matrices that other programs have written.
"""
