"""What a fitted network says about a log."""
