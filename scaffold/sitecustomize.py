"""Has Python import this tree's code where an editable install names another copy of it.

Relay puts this file on PYTHONPATH, with a places.json beside it.
"""

import json
import os
import re
import sys

HERE = os.path.dirname(__file__)


def redirect(tree: str, other_copies: str) -> None:
    """Points each editable install at the tree. `other_copies` matches the top of any other copy."""
    pattern = re.compile(other_copies)

    def in_the_tree(path: str) -> str:
        if "site-packages" in path or path.startswith(sys.base_prefix + os.sep + "lib"):
            return path
        return pattern.sub(lambda _: tree, path, count=1)

    sys.path[:] = [source for path in sys.path for source in sources_of(in_the_tree(path))]
    for name, module in list(sys.modules.items()):
        mapping: dict[str, str] = {}
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [in_the_tree(path) for path in paths]
        elif name == "editables.redirector":
            mapping = getattr(module.RedirectingFinder, "_redirections", {})
        for package, path in mapping.items():
            mapping[package] = in_the_tree(path)


def sources_of(path: str) -> list[str]:
    """The folders that take the place of the links which setuptools' strict mode made elsewhere."""
    project, is_of_links, _ = path.partition("/build/__editable__.")
    if not is_of_links or os.path.exists(path):
        return [path]
    return [os.path.join(project, "src"), project]


def run_the_next_of_this_name() -> None:
    """Runs the sitecustomize that this one hides, if there is one."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this_module
        if error.name != __name__:
            raise


with open(os.path.join(HERE, "places.json"), encoding="utf-8") as places:
    redirect(**json.load(places))
run_the_next_of_this_name()
