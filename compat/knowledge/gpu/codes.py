"""The permanent codes of GPU findings."""

ABSENT = "gpu/absent"
ARCHITECTURE = "gpu/architecture"
COMPANION = "gpu/companion"
CPU_BUILD = "gpu/cpu-build"
CUDNN = "gpu/cudnn"
DRIVER = "gpu/driver"
JIT = "gpu/jit"
NO_BUILD = "gpu/platform"
OTHER_VENDOR = "gpu/other-vendor"
ROCM = "gpu/rocm"
SHADOWED = "gpu/shadowed"
TOOLKIT = "gpu/toolkit"
GLIBC = "machine/glibc"
INSTRUCTIONS = "machine/instructions"

# A release with one of these facts brings or compiles GPU code of its own.
OF_GPU_CODE = frozenset({"accelerator", "builds_with_nvcc", "extends", "has_ptxas", "ptxas"})
