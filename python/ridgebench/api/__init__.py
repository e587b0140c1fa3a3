"""The public functions. They check arguments, call a command, and save its result."""
