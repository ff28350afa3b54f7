"""The default MM-RNN: the paper's network over groups of items, and each customer's own items."""
