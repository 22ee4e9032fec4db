"""Small programs that the benchmark starts. One that times itself prints its seconds, and perhaps a score, last."""
