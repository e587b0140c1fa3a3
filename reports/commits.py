"""What was measured: a commit's hash, or any label that the user gave in its place."""

import re

_SHOWN = 10


def is_hash(commit: str) -> bool:
    """A whole SHA-1 or SHA-256, or a shortened one. A short row of digits is a number or a date."""
    return bool(re.fullmatch(r"[0-9a-f]{32,}|(?=.*[a-f])[0-9a-f]{7,}", commit))


def shown(commit: str) -> str:
    """Only a hash is told from another by its start."""
    return commit[:_SHOWN] if is_hash(commit) else commit
