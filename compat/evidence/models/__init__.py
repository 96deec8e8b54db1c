"""Read saved models without loading them, and judge whether a target can load them."""
