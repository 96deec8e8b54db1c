"""Look up what a release defines, in installed files, a wheel or the matrix."""
