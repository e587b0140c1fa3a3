"""Published comparisons beside ours, and verdicts on common claims."""

from ridgebench.studies.judging import claims
from ridgebench.studies.reproduction import reproduce

__all__ = ["claims", "reproduce"]
