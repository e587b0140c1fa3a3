"""Refits the built-in chips to timings of real silicon. `scripts/refit` runs it."""
