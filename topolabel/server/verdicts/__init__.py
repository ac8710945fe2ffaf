"""Gives each failed Job, JobSet and Kueue Workload a verdict, unasked."""
