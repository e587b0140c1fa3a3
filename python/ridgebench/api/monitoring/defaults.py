"""Defaults and choices that `--help` shows. This module must stay quick to import."""

from pathlib import Path

DEFAULT_HISTORY = Path("ridgebench-history.db")
DEFAULT_SITE = Path("out/dashboard")
EXPORT_FORMATS = ("csv", "google-benchmark", "github-action-benchmark", "bencher", "bencher-v0")
