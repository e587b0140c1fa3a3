"""A run's commit is a Git hash, or any label that the user gave in its place."""

import re

_SHOWN_DIGITS = 10


def is_hash(commit: str) -> bool:
    """A SHA-1 or SHA-256, whole or shortened. A short string of digits is a number or a date."""
    return bool(re.fullmatch(r"[0-9a-f]{32,}|(?=.*[a-f])[0-9a-f]{7,}", commit))


def abbreviated(commit: str) -> str:
    """Only a hash is shortened: two labels may well begin alike."""
    return commit[:_SHOWN_DIGITS] if is_hash(commit) else commit
