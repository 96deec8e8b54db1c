"""Follow calls from one distribution into another, and find those that no longer fit."""
