"""The route `as-written`: a project's own pins, with the Python and the packages of their day."""
