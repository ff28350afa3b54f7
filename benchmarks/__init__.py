"""Quality, speed and memory, measured with default settings: `python -m benchmarks --help`."""
