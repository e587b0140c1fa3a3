"""The experiments of each paper. Its published figures are in ../published."""
