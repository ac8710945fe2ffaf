"""What the Slurm worker does with the jobs that the hook hands over."""
