"""Alerts, comparisons, exports and the dashboard."""
