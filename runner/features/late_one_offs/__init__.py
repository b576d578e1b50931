"""A one-off that runs late says so, since its reader may be waiting for the right moment."""
