"""When jobs are due: the forms of a schedule, their slots, and what becomes of late ones."""
