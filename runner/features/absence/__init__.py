"""`success_within` and `output_within`: it is an incident if a job has long had none."""
