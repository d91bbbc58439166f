"""The calls, commands and routes as their callers see them."""

import inspect
import pkgutil
import re

import typer

from openveinnet import cli

# Those of the release's docs/api.md, and then what its other pages import.
CALLS = """
    load_matcher compare load_dataset evaluate evaluation.Export evaluation.rates reports.write_reports
    Dataset.subset Evaluation.to_dict Matcher.extract Matcher.compare Matcher.threshold
    Gallery Gallery.enroll Gallery.verify Gallery.identify Gallery.calibrate Gallery.people Gallery.rename
    Gallery.remove Gallery.backup Gallery.restore_to Gallery.rekey Gallery.migrate Gallery.compact
    Gallery.load Gallery.close
    train training.make_recipe training.train training.train_synthetic training.Weights.load
    studies.Result studies.write_tables
    datasets.load_dataset
""".split()  # noqa: SIM905
PRESETS = ("paper", "compact", "synthetic", "arcvein", "lgfin", "fv-vit", "veinattnet")


def find(name):
    return pkgutil.resolve_name(f"openveinnet.{name}")


def parameters(call):
    """Each one's place, unless it is a keyword only, and its default."""
    found = {}
    for place, each in enumerate(inspect.signature(find(call)).parameters.values()):
        assert each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY), f"{call}: {each}"
        found[each.name] = {} if each.kind is each.KEYWORD_ONLY else {"place": place}
        if each.default is not each.empty:
            found[each.name]["default"] = each.default
    return found


def commands(command=None, name="openveinnet"):
    """Each command's options by their flags, and its arguments by their places."""
    command = command or typer.main.get_command(cli.app)
    options = [each for each in command.params if each.param_type_name == "option"]
    arguments = [each for each in command.params if each not in options]
    context = command.context_class(command)
    found = {
        name: {flag: _takes(option, context) for option in options for flag in option.opts}
        | {f"argument {place}": _takes(argument, context) for place, argument in enumerate(arguments, 1)}
    }
    for word in command.list_commands(None) if hasattr(command, "list_commands") else ():
        found |= commands(command.get_command(None, word), f"{name} {word}")
    return found


def _takes(parameter, context):
    choices = re.search(r"<(.+\|.+)>", (parameter.get_help_record(context) or [""])[0])
    facts = {
        "required": parameter.required,
        "flag": getattr(parameter, "is_flag", False),
        "many": parameter.multiple or parameter.nargs == -1,
        "default": None if parameter.default in (None, False) else str(parameter.default),
        "variable": parameter.envvar,
        "choices": choices and dict.fromkeys(choices[1].split("|"), True),
    }
    return {name: fact for name, fact in facts.items() if fact}


def routes(openapi, only=None):
    """The fields of each route, or of `only` those, and whether they are required."""
    found = {}
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            if only and f"{method.upper()} {path}" not in only:
                continue
            fields = {
                f"{each['in']} {each['name']}": each["required"] for each in route.get("parameters", ())
            }
            for media, body in route.get("requestBody", {}).get("content", {}).items():
                form = openapi["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
                required = form.get("required", ())
                fields |= {f"{media} {name}": name in required for name in form["properties"]}
            found[f"{method.upper()} {path}"] = fields
    return found
