"""Look up what a release defines, in installed files, an unpacked wheel or the matrix."""
