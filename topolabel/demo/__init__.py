"""Generated clusters and faults, for the demo, the tests and the benchmarks. None of it is real hardware."""
