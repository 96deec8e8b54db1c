"""Run by the target's interpreter, 2.7 or later, as `python -S -B -c <this text>`.

It prints NUL-separated keys and values. With -S nothing of the environment has run yet, and `site`
is started here with its hooks disarmed, so that no .pth line or package is executed.
"""

import sys

del sys.path[: 1 if sys.path[:1] == [""] else 0]  # The working folder may shadow anything.

import os  # noqa: E402

fields = []
site_dirs = []


def say(key, value):
    if not isinstance(value, bytes):
        value = os.fsencode(value) if hasattr(os, "fsencode") else value.encode("utf-8")
    fields.append(key.encode("ascii") + b"\0" + value + b"\0")


def add_site_dir(folder, known_paths=None, **_):
    folder = os.path.abspath(folder)
    if folder not in site_dirs:
        site_dirs.append(folder)
    if folder not in sys.path:
        sys.path.append(folder)
    return known_paths


def customize_as_distributed():
    """Run the interpreter's own sitecustomize, where Homebrew and Debian set their paths."""
    if os.path.isfile(os.path.join(os.path.dirname(os.__file__), "sitecustomize.py")):
        try:
            __import__("sitecustomize")
        except Exception:
            pass


def start_site():
    disarmed = {
        "addsitedir": add_site_dir,
        "execsitecustomize": customize_as_distributed,
        "execusercustomize": lambda: None,
    }
    if sys.version_info[0] > 2:
        import site

        vars(site).update(disarmed)
        site.main()
        return
    # Python 2's site runs main() as it is imported, so it is loaded without that last line.
    import imp

    source = imp.find_module("site")[0].read()
    if "\ndef addsitedir" not in source or "\nmain()\n" not in source:
        import site  # virtualenv's own, which finds the real one.

        site_dirs.extend(p for p in sys.path if p.endswith(("site-packages", "dist-packages")))
        return
    module = sys.modules["site"] = imp.new_module("site")
    module.__file__ = imp.find_module("site")[1]
    exec(source.replace("\nmain()\n", "\n"), vars(module))
    vars(module).update(disarmed)
    module.main()


def frozen_modules():
    """The modules that are compiled into the interpreter, and may have no file."""
    machinery = sys.modules.get("_imp") or __import__("imp")
    listed = getattr(machinery, "_frozen_module_names", lambda: ())()
    known = ("_frozen_importlib", "_frozen_importlib_external", "zipimport", "__hello__")
    return [name for name in set(listed).union(known) if machinery.is_frozen(name)]


def describe():
    if sys.version_info[0] > 2:
        import _imp

        suffixes = _imp.extension_suffixes()
        implementation = sys.implementation.name
        flags = getattr(sys, "abiflags", "t" if "free-threading" in sys.version else "")
        if os.name == "nt" and sys.version_info < (3, 8):
            flags = "m"
    else:
        import imp

        suffixes = [entry[0] for entry in imp.get_suffixes() if entry[2] == imp.C_EXTENSION]
        implementation = sys.subversion[0].lower()
        flags = "mu" if sys.maxunicode > 0xFFFF else "m"
    major, minor, micro, level, serial = sys.version_info
    pre = {"alpha": "a", "beta": "b", "candidate": "rc"}.get(level)
    say("version", "%d.%d.%d%s" % (major, minor, micro, pre + str(serial) if pre else ""))
    say("implementation", implementation)
    say("abi", "cp%d%d%s" % (major, minor, flags))
    say("executable", sys.executable or "")
    say("prefix", sys.prefix)
    say("base_prefix", getattr(sys, "real_prefix", getattr(sys, "base_prefix", sys.prefix)))
    say("stdlib", os.path.dirname(os.path.realpath(os.__file__)))
    say("os_name", os.name)
    say("sys_platform", sys.platform)
    say("bits", "64" if sys.maxsize > 2**32 else "32")
    if hasattr(os, "uname"):
        system, _, release, build, cpu = os.uname()
    else:
        system, release, build = "Windows", "", ""
        cpu = "ARM64" if "(ARM64)" in sys.version else "AMD64" if "AMD64" in sys.version else "x86"
    for key, value in ("system", system), ("release", release), ("build", build), ("cpu", cpu):
        say(key, value)
    for key, values in (
        ("path", sys.path),
        ("site", site_dirs),
        ("builtin", sys.builtin_module_names),
        ("frozen", frozen_modules()),
        ("suffix", suffixes),
    ):
        for value in values:
            say(key, value)


start_site()
describe()
getattr(sys.stdout, "buffer", sys.stdout).write(b"\0compat-probe\0" + b"".join(fields))
