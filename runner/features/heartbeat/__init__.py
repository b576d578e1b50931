"""`heartbeat_url`. A healthy tick orders a beat and a worker sends it, so both must work."""
