"""Writes the forwarding code for the functions of functions.toml: generate.py TABLE OUTPUT_FOLDER."""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

HEADER = "// Generated from pmpi/api/functions.toml. Do not edit.\n"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str = "Word"
    fills: tuple[str, ...] = ()


@dataclass(frozen=True)
class Function:
    name: str
    role: str
    parameters: list[Parameter]
    handwritten: bool

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.name for parameter in self.parameters)


def read_table(path: Path) -> list[Function]:
    table = tomllib.loads(path.read_text())
    known = {
        name: Parameter(name.lstrip("*"), kind["type"], tuple(kind["fills"]))
        for kind in table["kinds"].values()
        for name in kind["names"]
    }
    return [
        Function(name, role, [known.get(word, Parameter(word)) for word in row.lstrip("=").split()], row[:1] == "=")
        for role, rows in table["roles"].items()
        for name, row in rows.items()
    ]


def function_list(functions: list[Function]) -> str:
    """X(number, name, role, (parameters as words), (arguments)) for each function."""
    rows = []
    for number, function in enumerate(functions):
        role = "k" + function.role.title().replace("-", "")
        words = ", ".join(f"Word {parameter.name}" for parameter in function.parameters)
        rows.append(f"  X({number}, {function.name}, {role}, ({words}), ({function.arguments}))")
    return "#pragma once\n#define MPITUNE_FUNCTIONS(X) \\\n" + " \\\n".join(rows) + "\n"


def wrapper(function: Function) -> str:
    declared = ", ".join(f"{parameter.type} {parameter.name}" for parameter in function.parameters)
    lines = [
        f"int wrap_{function.name}({declared}) {{",
        f"  const auto next = reinterpret_cast<int (*)({declared})>(next_functions[id::{function.name}]);",
        f"  Arguments arguments(id::{function.name}, __builtin_return_address(0));",
    ]
    for parameter in function.parameters:
        lines += [f'  arguments.{member} = {{"{parameter.name}", {parameter.name}}};' for member in parameter.fills]
    if function.handwritten:
        passed = ", ".join(filter(None, ["arguments", "next", function.arguments]))
        lines.append(f"  return handle_{function.name[4:].lower()}({passed});")
    else:
        lines.append(f"  return intercept(arguments, [&] {{ return next({function.arguments}); }});")
    return "\n".join([*lines, "}\n"])


def main(table: str, output: str) -> None:
    functions = read_table(Path(table))
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "function_list.h").write_text(HEADER + function_list(functions))
    (folder / "wrappers.inc").write_text(HEADER + "\n".join(map(wrapper, functions)))


if __name__ == "__main__":
    main(*sys.argv[1:])
