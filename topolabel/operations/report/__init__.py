"""`report`: gathers what to do, what changed, what failed and what fits. It changes nothing."""
