"""Redirects editable installs of the user's checkout to a codex-dw worktree.

Python imports this module at startup, after it has processed the `.pth` files. The
module runs in the project's interpreter, so it supports Python 3.8 and later.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import site
import sys

CHECKOUT_ROOT = os.environ.get("CODEX_DW_CHECKOUT_ROOT", "")
WORKTREE_ROOT = os.environ.get("CODEX_DW_WORKTREE_ROOT", "")


def is_below(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or one of its descendants."""
    return os.path.join(path, "").startswith(os.path.join(directory, ""))


def relocate_path(path: str) -> str:
    """Map `path` into the worktree if it is a source path in the checkout."""
    if not os.path.isabs(path):
        return path
    real_path = os.path.realpath(path)
    if not is_below(real_path, CHECKOUT_ROOT):
        return path
    # The interpreter, its packages and the worktree may be inside the checkout.
    # If `sys.prefix` is an overlay, a symlink in it names the original environment.
    original_prefix = os.path.join(sys.prefix, "codex-dw-original")
    prefixes = (sys.prefix, original_prefix, sys.base_prefix, site.getuserbase())
    exempt_directories = (*prefixes, WORKTREE_ROOT, os.path.dirname(__file__))
    for directory in map(os.path.realpath, exempt_directories):
        if is_below(real_path, directory) and not is_below(CHECKOUT_ROOT, directory):
            return path
    relative_path = os.path.relpath(real_path, CHECKOUT_ROOT)
    return os.path.normpath(os.path.join(WORKTREE_ROOT, relative_path))


def relocate_mapping(mapping: dict[str, str]) -> None:
    """Relocate the path of each module name in `mapping`."""
    mapping.update({name: relocate_path(path) for name, path in mapping.items()})


def relocate_editable_installs() -> None:
    """Relocate `sys.path`, and the finders of setuptools and of `editables`."""
    sys.path[:] = map(relocate_path, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            relocate_mapping(getattr(module, "MAPPING", {}))
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(relocate_path, paths)
        elif name == "editables.redirector":
            redirections = getattr(module.RedirectingFinder, "_redirections", {})
            relocate_mapping(redirections)
            # This finder does not check that a file exists.
            for module_name, path in list(redirections.items()):
                if not os.path.exists(path):
                    del redirections[module_name]


def import_shadowed_module() -> None:
    """Run the next `sitecustomize` on `sys.path`, if there is one."""
    own_directory = os.path.dirname(__file__)
    start = sys.path.index(own_directory) + 1 if own_directory in sys.path else 0
    search_path = [entry for entry in sys.path[start:] if entry != own_directory]
    spec = importlib.machinery.PathFinder.find_spec(__name__, search_path)
    if spec is not None and spec.loader is not None:
        module = importlib.util.module_from_spec(spec)
        sys.modules[__name__] = module
        spec.loader.exec_module(module)


if CHECKOUT_ROOT and WORKTREE_ROOT:
    relocate_editable_installs()
import_shadowed_module()
