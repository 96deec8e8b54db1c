"""Edit dependency files, leaving every other byte as it is."""
