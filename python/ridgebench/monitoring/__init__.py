"""The nightly job, its history, and the changes found in it. docs/history.md has the rules."""
