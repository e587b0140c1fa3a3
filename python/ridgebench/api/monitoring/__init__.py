"""The public functions for the nightly job and its history, one module each."""
