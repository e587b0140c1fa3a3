"""Opens workloads and devices, and runs the trials from which roofline/advice/ decides."""
