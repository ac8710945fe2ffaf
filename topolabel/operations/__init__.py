"""Each whole job, once. The CLI and every other front end are thin callers of these."""
