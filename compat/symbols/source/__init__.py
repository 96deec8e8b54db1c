"""Reduce one source file to plain data.

Only the standard library may be imported here: these modules also run in bare worker processes.
"""
