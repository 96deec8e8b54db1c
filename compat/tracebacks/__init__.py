"""Read logs and tracebacks, and attribute each exception to the packages involved."""
