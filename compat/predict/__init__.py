"""Predict the target that a manifest would install, without building or running any package.

uv chooses the versions. It would build an sdist to learn its requirements, and when forbidden to it
skips the release, so it is shown a view of the index in which every release is a wheel.
"""
