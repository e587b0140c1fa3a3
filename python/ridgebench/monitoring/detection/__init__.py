"""Finding what has changed in a history: from steps in one series to changes of many layers."""
