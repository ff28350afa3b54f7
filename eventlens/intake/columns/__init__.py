"""What the columns of a raw table mean, and how several tables become one."""
