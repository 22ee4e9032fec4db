"""The compiled extensions. Their sources are in csrc/; the stubs here give their types."""
