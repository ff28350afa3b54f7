"""Bring in a file, check how it was understood, and keep it."""

from eventlens.ui.frame import page
from eventlens.ui.importing.templates import show_templates
from eventlens.ui.importing.upload import choose_files, show_upload

page("Upload")
if files := choose_files():
    show_upload(files)
else:
    show_templates()
