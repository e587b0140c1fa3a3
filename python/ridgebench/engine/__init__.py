"""Opens workloads and devices, and runs one on the other."""
