"""`paused_until`: a pause that ends by itself."""
