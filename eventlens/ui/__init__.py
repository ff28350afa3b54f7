"""The Streamlit pieces from which the pages are built."""
