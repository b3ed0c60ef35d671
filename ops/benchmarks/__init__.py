"""The benchmarks. Each compares the arbiter with a rival or a floor measured in the same run."""
