"""Write the generated files of the manual: `python scripts/docs.py`.

The settings and the API reference come from the code, and the notebook from the tutorial's page.
"""

import ast
import functools
import importlib
import inspect
import itertools
import re
import textwrap
from pathlib import Path

import jupytext
import nbformat

import fishworld
from fishworld import errors, registry
from fishworld.evaluation.tables import Tabular
from fishworld.protocols import Metric
from fishworld.training.settings import TrainingSettings

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTICE = "<!-- Written by `python scripts/docs.py`. Edit the code, and run that again. -->"
LINE_WIDTH = 88

# Any other name of the package is listed under "More", so that none is missed.
SECTIONS = {
    "Environments": "ids parallel_env env signalling_env signalling_parallel_env Simulator",
    "Policies": "policy baselines.make Mixture Policy Batch",
    "Measuring": "evaluate benchmark analyse trajectories cross_play Scenario Seeds Table record "
    "watch",
    "Populations": "payoffs load_payoffs exploitability",
    "Training": "train resume plot_curves",
    "Networks, in `fishworld.training`": "training.*",
    "Wrappers, in `fishworld.wrappers`": "wrappers.* wrappers.make_vec_env wrappers.SB3VecEnv",
    "JAX, in `fishworld.jax`": "jax.*",
    "An environment of your own": "register Game game check_game Recipe Settings GridSettings "
    "setting NumpyEnv BatchedEnv Tracks Renderer Player RETURN SEARCH_TIME",
    "Fish environments, in `fishworld.worlds`": "worlds.*",
    "Scripts, in `fishworld.scripting` and `fishworld.worlds`": "scripting.*",
    "Pictures, in `fishworld.drawing`": "drawing.*",
    "Information, in `fishworld.information`": "information.*",
}
# Constants, type aliases and modules have no docstring of their own to show. Names that share a
# line share a row of a table.
CONSTANTS = {
    "SEARCH TALK KINDS FORAGE FORAGE_TALK TRUST": "Our environments, as bases for `variant`.",
    "EMPTY": "The base in which fish swim and see one another, and nothing else happens.",
    "search kinds forage trust": "The modules with those environments' rules, for yours to call.",
    "STAYED": "The part that is 1 after a step on which the fish did not move.",
    "TAGS": "The plane that says which neighbours are of another kind.",
    "MAX_FISH MAX_STEPS": "The largest `n_fish` and `max_steps`.",
    "NORTH EAST SOUTH WEST STAY": "The moves, 0 to 4.",
    "NEW_SEARCH": "The `last_move` with which an episode or the search for a new patch begins.",
    "Record": "For type hints: a fish, a place, or anything else with named fields.",
    "Observation": "For type hints: the bytes that one fish observes.",
    "BLUE GREEN ORANGE PURPLE INK": "The colours of our pictures. `INK` is nearly black.",
    "UNSEEN": "The `HeatMap` of the cells that the first fish has not sensed.",
    "Cell": "For type hints: a row and a column.",
}
RESULTS = (
    "evaluation.results:Result",
    "evaluation.results:Estimate",
    "evaluation.benchmarking.scores:Benchmark",
    "evaluation.benchmarking.gains:Score",
    "evaluation.trajectories:Trajectory",
    "evaluation.move_information:Analysis",
    "evaluation.word_information:WordsAbout",
    "evaluation.signalling.measures:SignallingAnalysis",
    "evaluation.signalling.cross_play:CrossPlay",
    "evaluation.watch:Animation",
    "populations.table:PayoffTable",
    "populations.results:Equilibrium",
    "populations.results:Team",
    "populations.results:Dynamics",
    "training.exploitability:Exploitability",
    "protocols:Timestep",
)
# Users are handed these, and never call their constructors.
MADE_BY_US = ("Env", "Experience")
# These members serve only the package's own code.
INTERNAL_MEMBERS = {
    "Experience": ("take", "add_to"),
    "MLP": ("actor_layers",),
    "Recurrent": ("actor_layers",),
    "Script": ("observes", "arguments", "n_own_rows", "n_rows"),
}
# A signature leaves out any type that is neither one of these nor has an entry of its own.
FAMILIAR_TYPES = (
    "AECEnv Any ArrayLike Box Callable Collection Iterable Iterator Mapping NDArray None Path "
    "PathLike Sequence Space Tensor VectorEnv"
)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def page(*blocks):
    return "\n\n".join(block for block in (NOTICE, *blocks) if block) + "\n"


def code(value):
    if isinstance(value, list):
        return "an array"
    return f'`"{value}"`' if isinstance(value, str) else f"`{value!r}`"


def allowed(field):
    choices, within = field.metadata["choices"], field.metadata["within"]
    if choices:
        return ", ".join(map(code, choices))
    return " to ".join(f"{end:,.13g}" for end in within) if within else ""


def settings_section(kind, env_ids):
    fields = [field for field in kind.declared() if field.name in inspect.get_annotations(kind)]
    rows = [
        [f"`{field.name}`", code(field.default), allowed(field), field.metadata["meaning"]]
        for field in fields
    ]
    users = ", ".join(f"`{name}`" for name in env_ids)
    return rows and [
        "## " + re.sub(r"(?<=.)([A-Z])", r" \1", kind.__name__).capitalize(),
        f"These are settings of {users}.",
        table(["Setting", "Default", "Allowed", "Meaning"], rows),
    ]


def settings_page():
    users, changes = {}, []
    for env in fishworld.ids():
        registration = registry.lookup(env)
        if not isinstance(registration.source, str):
            continue  # A user's game.
        for kind in reversed(registration.game.settings.__mro__):
            if issubclass(kind, fishworld.Settings):
                users.setdefault(kind, []).append(env)
        changed = (f"`{name}` is {code(value)}" for name, value in registration.defaults.items())
        changes.append([f"`{env}`", ", ".join(changed) or "nothing"])
    users[TrainingSettings] = ["fishworld.train"]
    return page(
        "# Settings",
        'Every setting is a keyword, as in `gym.make("Fishworld-v0", n_fish=95)`, and a flag of '
        "the commands,\nas in `--n-fish 95`. A value that is not allowed raises an error that "
        "names the setting. Where two tables\nhave a setting of an id, the later one holds.",
        *itertools.chain(*itertools.starmap(settings_section, users.items())),
        "## What each id changes",
        "An id is an environment with some defaults of its own. Your keywords override them.",
        table(["Id", "Changes"], changes),
    )


def type_text(mark, annotation):
    """`mark` and the type, or nothing if a reader could not look it up or would learn nothing."""
    text = ast.unparse(annotation).strip("'").replace("Floats", "NDArray")
    listed = " ".join([FAMILIAR_TYPES, *RESULTS, *public_names()])
    is_known = set(re.findall(r"\b[A-Z_]\w*", text)) <= set(re.findall(r"\w+", listed))
    return mark + text if is_known and text not in ("None", "Any") else ""


def signature(name, function, bound=False):
    """A function's call, wrapped if it is long."""
    node, parts = definition(function), []
    types = {
        each.arg: type_text(": ", each.annotation)
        for each in ast.walk(node.args)
        if isinstance(each, ast.arg) and each.annotation
    }
    for each in list(inspect.signature(function).parameters.values())[bound:]:
        if each.kind == each.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        kind = types.get(each.name, "")
        equals = " = " if kind else "="
        default = "" if each.default is each.empty else f"{equals}{each.default!r}"
        parts.append(f"{stars}{each.name}{kind}{default}".replace("'", '"'))
    ending = type_text(" -> ", node.returns)
    if len(line := f"{name}({', '.join(parts)}){ending}") <= LINE_WIDTH:
        return line
    return f"{name}(\n" + "".join(f"    {part},\n" for part in parts) + f"){ending}"


def definition(value):
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def members(node):
    """How each public attribute, property and method of a class is written, and its docstring."""
    for member, following in itertools.pairwise([*node.body, None]):
        decorators = " ".join(map(ast.unparse, getattr(member, "decorator_list", [])))
        if isinstance(member, ast.FunctionDef):
            name, text = member.name, ast.get_docstring(member)
            if ".setter" in decorators or ("classmethod" in decorators and not text):
                continue
            for each in ast.walk(member.args):
                each.annotation = None
            arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(member.args))
            shown = name if "property" in decorators else f"{name}({arguments})"
        elif isinstance(member, ast.AnnAssign | ast.Assign):
            target = member.target if isinstance(member, ast.AnnAssign) else member.targets[0]
            name = shown = ast.unparse(target)
            after = getattr(following, "value", None) if isinstance(following, ast.Expr) else None
            text = inspect.cleandoc(after.value) if isinstance(after, ast.Constant) else None
        else:
            continue
        is_internal = name.startswith("_") or name in INTERNAL_MEMBERS.get(node.name, ())
        if not is_internal or "abstractmethod" in decorators:
            yield f"`{shown}`", text and " ".join(text.split())


def list_of_members(node):
    texts = dict(members(node))
    items = [f"- {shown}: {text}" for shown, text in texts.items() if text]
    if bare := [shown for shown, text in texts.items() if not text]:
        items.append(f"- It {'also has' if items else 'has'} {', '.join(bare)}.")
    return "\n".join(items)


def entry(name, value, made_by_users=True):
    heading = f"### `{name.rpartition('.')[2]}`"
    if isinstance(value, Metric):
        better = "lower" if value.lower_is_better else "higher"
        return [heading, f"A `metric` for a `Game`: the {value.name}, of which {better} is better."]
    value = inspect.unwrap(getattr(value, "py_func", value))  # A compiled helper's source.
    node, call, listed = definition(value), None, ""
    if inspect.isfunction(value):
        call = signature(name, value)
    else:
        listed = list_of_members(node)
        if issubclass(value, fishworld.Settings) and name.startswith("fishworld.worlds."):
            listed = "Its fields are in the [tables of settings](settings.md)."
        if issubclass(value, Tabular):
            listed += "\n- `to_pandas()`, `to_latex()`: Its `table()`, converted."
        source = getattr(getattr(value.__init__, "__code__", None), "co_filename", "")
        if made_by_users and Path(source).is_relative_to(Path(fishworld.__file__).parent):
            call = signature(name, value.__init__, bound=True)
    return [heading, call and f"```py\n{call}\n```", ast.get_docstring(node), listed]


def public(pattern):
    package, _, name = f"fishworld.{pattern}".rpartition(".")
    module = importlib.import_module(package)
    names = module.__all__ if name == "*" else [name]
    return {f"{package}.{name}": getattr(module, name) for name in names}


@functools.cache
def sections():
    """For each section's title, its public objects by their full names."""
    placed = " ".join(SECTIONS.values()).split()
    others = [
        name
        for name in sorted(set(dir(fishworld)) - set(placed))
        if not name.startswith("_")
        and getattr(getattr(fishworld, name), "__module__", "").startswith("fishworld.")
        and name != "import_extra"
    ]
    # `worlds` offers the names of `scripting` too, which are listed only once.
    repeated = {name.replace("scripting", "worlds") for name in public("scripting.*")}
    found = {}
    for title, patterns in (SECTIONS | {"More": " ".join(others)}).items():
        for pattern in patterns.split():
            objects = {name: each for name, each in public(pattern).items() if name not in repeated}
            found.setdefault(title, {}).update(objects)
    return found


def public_names():
    return [name for objects in sections().values() for name in objects]


def section(title, objects):
    """A table of a section's constants, and then an entry for each of its other names."""
    short_names = {name.rpartition(".")[2]: name for name in objects}
    rows, in_table = [], set()
    for names, meaning in CONSTANTS.items():
        if set(names.split()) <= short_names.keys():
            rows.append([", ".join(f"`{name}`" for name in names.split()), meaning])
            in_table.update(short_names[name] for name in names.split())
    blocks = [f"## {title}", rows and table(["Name", "Meaning"], rows)]
    for name, value in objects.items():
        if name not in in_table:
            blocks += entry(name, value, made_by_users=name.rpartition(".")[2] not in MADE_BY_US)
    return blocks


def reference_page():
    blocks = []
    for title, objects in sections().items():
        blocks += section(title, objects)
    blocks.append("## What the functions return")
    for home in RESULTS:
        kind = registry.load(f"fishworld.{home}")
        blocks += entry(kind.__name__, kind, made_by_users=False)
    kinds = [kind for kind in vars(errors).values() if inspect.isclass(kind)]
    rows = [
        [
            f"`{kind.__name__}`",
            ", ".join(f"`{base.__name__}`" for base in kind.__bases__),
            vars(kind).get("__doc__") or "",
        ]
        for kind in kinds
    ]
    return page(
        "# API reference",
        "These are the public names of the package `fishworld`, which also registers every id with "
        "Gymnasium\nand PettingZoo. Where a function takes `**settings`, they are those of the "
        "[tables of settings](settings.md).\nWhere it takes a policy, that can be in "
        "[any form](policies.md).",
        *blocks,
        "## Errors",
        f"{errors.__doc__} They are in `fishworld.errors`.",
        table(["Error", "Is a", "Meaning"], rows),
    )


def notebook():
    """The tutorial as a notebook that has not been run."""
    tutorial = jupytext.reads((DOCS / "tutorial.md").read_text("utf-8"), fmt="md")
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    tutorial.metadata = nbformat.from_dict({"kernelspec": kernel})
    for number, cell in enumerate(tutorial.cells):
        cell.id = f"cell-{number}"  # Random ids would change the file every time.
        cell.metadata.clear()
    return nbformat.writes(tutorial) + "\n"


PAGES = {"settings.md": settings_page, "reference.md": reference_page, "tutorial.ipynb": notebook}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write(), "utf-8", newline="\n")
