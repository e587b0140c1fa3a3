"""The nightly job, its history, and what is made of that. docs/history.md has the rules."""
