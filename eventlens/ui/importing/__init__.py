"""The pieces of the Upload and Data sets pages."""
