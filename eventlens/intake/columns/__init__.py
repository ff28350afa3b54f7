"""What the columns of a sheet mean, and how several sheets become one."""
