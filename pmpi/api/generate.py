"""Writes the forwarding code for the functions of functions.ini: generate.py TABLE OUTPUT_FOLDER."""

import configparser
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

HEADER = "// Generated from pmpi/api/functions.ini. Do not edit.\n"
COLLECTIVES = ("barrier", "broadcast", "gather", "scatter", "all", "reduce", "scan", "exscan", "neighbour")


@dataclass(frozen=True)
class Function:
    name: str
    family: str  # the name without _c
    role: str
    handler: str
    marks: str
    parameters: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [parameter.lstrip("*").partition(":")[0] for parameter in self.parameters]

    @property
    def declared(self) -> str:
        return ", ".join(f"Word {name}" for name in self.names)


def constant(name: str) -> str:
    return "k" + name.title().replace("-", "").replace("_", "")


def forms_of(function: Function) -> Iterator[Function]:
    forms = [function]
    cold = function.marks.replace("!", "")
    if function.handler == "collective":
        for name, more in (("MPI_I" + function.name[4:].lower(), ()), (function.name + "_init", ("info",))):
            parameters = (*function.parameters, *more, "*request")
            forms.append(replace(function, name=name, family=name, marks=cold, parameters=parameters))
    for form in forms:
        yield form
        if "+" in form.marks:
            yield replace(form, name=form.name + "_c", marks=cold)


def read_rows(roles: dict[str, dict[str, str]], handlers: dict[str, str]) -> Iterator[Function]:
    for role, rows in roles.items():
        usual = "collective" if role.startswith(COLLECTIVES) else handlers.get(role, role.replace("-", "_"))
        for name, row in rows.items():
            words = row.split()
            marks, _, handler = (words.pop(0) if row[:1] in tuple("+!?=") else "").partition("=")
            yield from forms_of(Function(name, name.removesuffix("_c"), role, handler or usual, marks, tuple(words)))


def function_list(functions: list[Function]) -> str:
    """X(number, name, role, (parameters as words), (arguments)) for each function."""
    rows = [
        f"  X({number}, {row.name}, {constant(row.role)}, ({row.declared}), ({', '.join(row.names)}))"
        for number, row in enumerate(functions)
    ]
    return "#pragma once\n#define MPITUNE_FUNCTIONS(X) \\\n" + " \\\n".join(rows) + "\n"


def description(function: Function, kinds: dict[str, str]) -> str:
    """An initializer of function.h's Function."""
    places = [
        f"{{Kind::{constant(kind)}, {place}}}"
        for place, parameter in enumerate(function.parameters)
        for kind, names in kinds.items()
        if parameter in names.split() or parameter.endswith(":" + kind)
    ]
    needed = sum(1 << place for place, parameter in enumerate(function.parameters) if parameter[0] == "*")
    file_call = function.name if function.role == "file" else ""
    flags = (
        function.name != function.family,
        "?" in function.marks,
        function.family.endswith("_init"),
        "write" in file_call,
        "_all" in file_call or "_ordered" in file_call,
    )
    return (
        f'{{"{function.name}", "{" ".join(function.names)}", id::{function.name}, id::{function.family}, '
        f"Role::{constant(function.role)}, {len(function.names)}, {needed}, {', '.join(map(str, flags)).lower()}, "
        f"places_of({{{', '.join(places)}}})}},\n"
    )


def wrapper(function: Function) -> str:
    handler = f"handle_{function.handler}"
    words = [*function.names, "word_of(__builtin_dwarf_cfa())"]
    return (
        f"{'[[gnu::flatten]] ' * ('!' in function.marks)}int wrap_{function.name}({function.declared}) {{\n"
        f"  std::array<Word, {len(words)}> words = {{{', '.join(words)}}};\n"
        f"  return {'inlined' if '!' in function.marks else 'shared'}<{handler}>"
        f"(id::{function.name}, words.data(), __builtin_return_address(0));\n}}\n"
    )


def read_table(path: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None)
    parser.optionxform = str  # type: ignore[assignment]  # names keep their case
    parser.read_string(Path(path).read_text(encoding="utf-8"), path)
    return {name: dict(parser[name]) for name in parser.sections()}


def main(path: str, output: str) -> None:
    table = read_table(path)
    roles = {name.removeprefix("roles."): rows for name, rows in table.items() if name.startswith("roles.")}
    functions = list(read_rows(roles, table["handlers"]))
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "function_list.h").write_text(HEADER + function_list(functions))
    (folder / "functions.inc").write_text(HEADER + "".join(description(row, table["kinds"]) for row in functions))
    (folder / "wrappers.inc").write_text(HEADER + "".join(map(wrapper, functions)))


if __name__ == "__main__":
    main(*sys.argv[1:])
