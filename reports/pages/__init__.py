"""HTML pages. Each is one file, with its figures inside and nothing to fetch."""
