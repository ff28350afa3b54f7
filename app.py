"""The dashboard's entry point: `streamlit run app.py`."""

from eventlens.ui.frame import messages, navigation

with messages():
    navigation().run()
