"""Which builds a target can install, and what each requires."""
