"""Where the history and its site are, unless the user says. `--help` shows these, so this module
imports nothing that is slow."""

from pathlib import Path

DEFAULT_HISTORY = Path("ridgebench-history.db")
DEFAULT_SITE = Path("out/dashboard")
