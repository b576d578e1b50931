"""A job's processes: their environment, their output, and starting and ending them."""
