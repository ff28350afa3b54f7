"""The pieces of the Compare κ page."""
