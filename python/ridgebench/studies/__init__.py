"""Published comparisons beside ours, and verdicts on common claims."""
