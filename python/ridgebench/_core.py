"""Python prefers the compiled extension of this name, so this runs only where that is missing.

It also shows the extension to import-linter, which knows modules by their .py files.
"""

raise ImportError("ridgebench's extension is not built here; install the package with pip or make")
