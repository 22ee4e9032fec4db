"""Numbers as text: `printing` writes vectors and matches, and `parsing` reads the matrices of other programs."""
