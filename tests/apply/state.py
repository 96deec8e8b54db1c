from compat.installed.distributions import read_distributions


def tree(env):
    files = (path for folder in (env.site, env.path / "bin") for path in folder.rglob("*"))
    return {path: path.is_file() and not path.is_symlink() and path.read_bytes() for path in files}


def versions(folder):
    """What the venv in that folder holds, less its installers."""
    found = read_distributions([str(site) for site in folder.glob("lib/*/site-packages")]).packages
    seeds = ("pip", "setuptools", "wheel")
    return {name: str(release.version) for name, release in found.items() if name not in seeds}
