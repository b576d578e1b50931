"""`approval`: a run waits for a person, before its work or before its output goes out."""
