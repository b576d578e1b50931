"""What commands are made with, the runner's own and its features': options and printing."""
