"""Tables in, Plotly figures and the network view out. Nothing here imports Streamlit."""
