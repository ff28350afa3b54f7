"""The public interface as plain data. At a release, record it beside the earlier ones:

python -m tests.release.interface > tests/release/interface-VERSION.json
"""

import dataclasses
import inspect
import io
import json
import sys
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, get_args, get_origin

import pandas as pd
from typer.main import get_command

import lantern_core
import mmrnn_core
from eventlens import cli, intake
from mmrnn_core import sweep

PACKAGES = ("lantern_core", "mmrnn_core", "mmrnn_core.sweep", "eventlens.intake")
REQUIRED = "required"
MADE_BY_THE_LIBRARY = ("Model", "Prepared")  # Programs get these from functions alone.


def callables():
    """The parameters of every function, class and method, as [name, kind, default]."""
    found = {}
    for name, thing in _public():
        if inspect.isclass(thing):
            for method, function in inspect.getmembers(thing, inspect.isroutine):
                if not method.startswith("_") and not inspect.ismethoddescriptor(function):
                    found[f"{name}.{method}"] = _parameters(function)
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        if callable(thing) and not is_error and not name.endswith(MADE_BY_THE_LIBRARY):
            found[name] = _parameters(thing)
    return {name: it for name, it in found.items() if ".Prepared." not in name}


def members():
    """What each package, constant and class holds. A class also holds its built-in bases."""
    found = {package: list(import_module(package).__all__) for package in PACKAGES}
    for name, thing in _public():
        if isinstance(thing, tuple):
            found[name] = list(thing)
        elif inspect.isclass(thing):
            fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
            names = {*dir(thing), *(field.name for field in fields)} - set(dir(Exception))
            names |= {base.__name__ for base in thing.__mro__ if base.__module__ == "builtins"}
            found[name] = sorted(each for each in names if not each.startswith("_"))
        elif choices := _choices(thing):
            found[name] = choices
    return found


def commands(command=None, name="eventlens"):
    """Each command's arguments, by their place, and its flags."""
    command = command or get_command(cli.app)
    places = iter(range(len(command.params)))
    found = {name: {}}
    for parameter in command.params:
        is_flag = parameter.param_type_name == "option"
        for spelling in parameter.opts + parameter.secondary_opts if is_flag else [next(places)]:
            found[name][str(spelling)] = {
                REQUIRED: parameter.required,
                "many": parameter.multiple or parameter.nargs == -1,
                "switch": getattr(parameter, "is_flag", False),
                "choices": _choices(parameter.type_descriptor.annotation),
            }
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def outputs(folder):
    """The columns of every table, and the keys of every dictionary, that a tour of it all gives."""
    results = {**_tour_of_commands(folder), **_tour_of_python(folder)}
    return {
        "columns": {name: list(it) for name, it in results.items() if isinstance(it, pd.DataFrame)},
        "keys": {name: sorted(_keys(it)) for name, it in results.items() if isinstance(it, dict)},
    }


def _tour_of_commands(folder):
    def run(line):
        with redirect_stdout(printed := io.StringIO()), suppress(SystemExit):
            cli.main([word.replace("@", f"{folder}/") for word in line.split()])
        return io.StringIO(printed.getvalue())

    run("simulate events --out @log --markers 20 --sequences 200")
    run("simulate orders --out @shop --customers 40 --items 30")
    quick = "--epochs 1 --device cpu"
    run(f"network @log/events.csv --out @net --truth @log/edges.csv --adversarial-steps 1 {quick}")
    run(f"baskets @shop/orders.csv --out @baskets --level item --model topic {quick}")
    run(f"sweep @shop/orders.csv --out @sweep --kappa 0,0.5 --seeds 1 {quick}")
    printing = (
        "read @log/events.csv --as events",
        "read @shop/orders.csv --as orders",
        "next @net @log/events.csv",
        "generate @net --count 2",
        "forecast @baskets @shop/orders.csv",
    )
    results = {line: pd.read_csv(run(line)) for line in printing}
    for path in sorted([*folder.glob("*/*.csv"), *folder.glob("*/metrics.json")]):
        content = pd.read_csv(path) if path.suffix == ".csv" else json.loads(path.read_text())
        results[path.relative_to(folder).as_posix()] = content
    return results


def _tour_of_python(folder):
    log, shop = (
        intake.read(folder / file, kind)
        for file, kind in (("log/events.csv", "events"), ("shop/orders.csv", "orders"))
    )
    network = lantern_core.load(folder / "net" / "model")
    baskets = mmrnn_core.load(folder / "baskets" / "model")
    customer = shop.table[shop.table["customer_id"] == shop.table["customer_id"].iloc[0]]
    prepared = sweep.prepare(shop.table, mmrnn_core.Config(epochs=1))
    summary = sweep.summarise(sweep.run_trial(prepared, it) for it in sweep.plan([0.5], [1], 1))
    return {
        "events table": log.table,
        "orders table": shop.table,
        "dropped": log.dropped,
        "report": log.report.to_dict(),
        "read_edges": intake.read_edges(folder / "log" / "edges.csv"),
        "edges": network.edges,
        "markers": network.markers,
        "network metrics": network.metrics,
        "next": network.next(log.table),
        "generate": network.generate(2),
        "continue_sequence": network.continue_sequence(log.table.head(1), 2),
        "causes": network.causes(log.table),
        "reach": network.reach(network.markers["marker"][:1], count=5),
        "baskets metrics": baskets.metrics,
        "error_by_gap": baskets.error_by_gap,
        "next_baskets": baskets.next_baskets(shop.table),
        "explain": baskets.explain(customer),
        "path": baskets.path(customer),
        "topics": baskets.topics(),
        **{f"summary.{name}": part for name, part in vars(summary).items()},
    }


def _public():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            yield f"{package.__name__}.{name}", getattr(package, name)


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _parameters(function):
    def default(parameter):
        if parameter.default is parameter.empty:
            return REQUIRED
        is_plain = isinstance(parameter.default, str | float | int | tuple | None)
        return repr(parameter.default) if is_plain else type(parameter.default).__name__

    parameters = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, default(each)] for each in parameters]


def _keys(value, path=""):
    if isinstance(value, dict):
        inner = (_keys(each, f"{path}{key}.") for key, each in value.items())
        return {path + key for key in value}.union(*inner)
    return set().union(*(_keys(each, path) for each in value)) if isinstance(value, list) else set()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        parts = {"callables": callables(), "members": members(), "commands": commands()}
        parts |= outputs(Path(scratch))
    sections = (
        f'"{title}": {{\n'
        + ",\n".join(f"  {json.dumps(name)}: {json.dumps(it)}" for name, it in part.items())
        + "\n}"
        for title, part in parts.items()
    )
    sys.stdout.write("{" + ",\n".join(sections) + "}\n")
