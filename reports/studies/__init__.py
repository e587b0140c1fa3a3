"""The documents of `reproduce` and `claims`: in the terminal, as pages and as files."""
