"""A device model against measured times: the work of `validate` and `calibrate`."""
