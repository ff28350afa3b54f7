"""Columns of text -> the ids, numbers and times that they spell."""
