"""`python -m eventlens` is the `eventlens` command."""

from eventlens.cli import main

main()
