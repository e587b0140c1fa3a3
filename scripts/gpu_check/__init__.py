"""The GPU check. It needs only Python's standard library, since GPU hosts often have no network."""
