"""The project files that a module imports, at its top or inside a function."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent


def imported_files(module, found=None):
    found = set() if found is None else found
    base = ROOT / module.replace(".", "/")
    path = base / "__init__.py" if base.is_dir() else base.with_suffix(".py")
    if not path.is_file() or path.relative_to(ROOT).as_posix() in found:
        return found
    found.add(path.relative_to(ROOT).as_posix())
    names = [module.rpartition(".")[0]] if "." in module else []
    tree = ast.parse(path.read_bytes())
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    for name in names:
        imported_files(name, found)
    return found


def imported_parts(module):
    """The same, with each of the library's folders in place of its files."""
    return {"/".join(path.split("/")[:2]) for path in imported_files(module)}
