"""What `status` lists as worth a look: a job that is not failing, and yet unlike itself."""
