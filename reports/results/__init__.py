"""The results of a run: in the terminal, in a notebook and as a page."""
