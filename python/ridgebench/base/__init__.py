"""What every other package may use: limits, arguments, signals and atomic files."""
