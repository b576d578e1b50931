"""The dashboard: pages that the server renders, and one script that keeps them current."""
