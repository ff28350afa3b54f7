"""Bring in a file, check how it was understood, and keep it."""

from eventlens.ui.frame import page
from eventlens.ui.upload import held_files, offer_upload, show_templates, show_upload

page("Upload")
if files := held_files():
    show_upload(files)
else:
    offer_upload("Your export, as it came")
    show_templates()
