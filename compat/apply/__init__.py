"""Carry plans out. This is the only package that changes an environment or edits a file."""
