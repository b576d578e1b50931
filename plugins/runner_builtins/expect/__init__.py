"""`expect`: checks that a run has done its work, before anything is saved or sent."""
