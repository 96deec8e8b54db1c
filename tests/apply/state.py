import os

from compat.installed.distributions import read_distributions


def tree(env):
    files = (path for folder in (env.site, env.scripts) for path in folder.rglob("*"))
    return {path: path.is_file() and not path.is_symlink() and path.read_bytes() for path in files}


def versions(folder):
    """What the venv in that folder holds, less its installers."""
    sites = folder.glob("Lib/site-packages" if os.name == "nt" else "lib/*/site-packages")
    found = read_distributions([str(site) for site in sites]).packages
    seeds = ("pip", "setuptools", "wheel")
    return {name: str(release.version) for name, release in found.items() if name not in seeds}
