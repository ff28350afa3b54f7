"""The network view: choosing edges, laying them out, drawing and exporting them."""
