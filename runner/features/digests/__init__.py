"""`digest_of`: a job that is given every output of some others, each exactly once."""
