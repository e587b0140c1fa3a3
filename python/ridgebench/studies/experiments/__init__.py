"""The claims, each with its threshold and its experiment."""
