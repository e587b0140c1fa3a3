"""Refits runtimes and chips to measurements of whole networks, and finds their margins."""
