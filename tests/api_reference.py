"""Generate the reference section of docs/api.md from the docstrings: `python -m tests.api_reference`."""

import inspect
import pkgutil
import re
from annotationlib import Format
from pathlib import Path

import pathboost

API_PAGE = Path(__file__).resolve().parents[1] / "docs" / "api.md"
REFERENCE_HEADING = "## Reference\n"
INTRODUCTION = """
<!-- Generated from the docstrings by `python -m tests.api_reference`. Edit those, not this section. -->

A name with a module prefix is imported from that module of `pathboost`. Each docstring also has an example, which
`help()` shows. A method that both estimators inherit is listed once, under `PathBoostRegressor`.
"""
# Names that the user documentation or saved reports show, besides those that `pathboost` exports.
DOCUMENTED_NAMES = [
    "molecules.archive.load_dataset",
    "molecules.ligands.Library",
    "molecules.reading.stream_dataset",
    "molecules.tmqm.load_tmqm",
    "plots.drawing.draw_molecule",
    "simulation.designs.plant",
    "simulation.replications.replicate",
    "simulation.summary.Results",
    "space.descriptors.computed_descriptors",
    "space.selection.cluster_split",
    "space.selection.diverse_subset",
    "study.metrics.scores",
    "study.plan.Plan",
    "study.run.train",
    "study.saved.judge",
    "study.whatif.score_swaps",
    "study.whatif.single_swaps",
    "study.whatif.toward",
]
RETURN_TYPES = [
    "explain.contributions.Contributions",
    "explain.contributions.Explanation",
    "estimators.validation.Validation",
]


def collect_public_objects():
    """Return each public class and function, and each public method of an exported class, by name."""
    objects = {}
    for name in dict.fromkeys(["PathBoostRegressor", *pathboost.__all__]):
        objects[name] = getattr(pathboost, name)
        if inspect.isclass(objects[name]):
            for method_name, method in inspect.getmembers(objects[name], inspect.isroutine):
                is_ours = (getattr(method, "__module__", None) or "").startswith("pathboost")
                if is_ours and not method_name.startswith("_") and method not in objects.values():
                    objects[f"{name}.{method_name}"] = method
    return objects | {name: pkgutil.resolve_name(f"pathboost.{name}") for name in DOCUMENTED_NAMES}


def parse_docstring(public_object):
    """Return the text of each numpydoc section by title. The summary has the title ""."""
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(public_object) or "", flags=re.M)
    return {"": summary} | dict(zip(parts[::2], parts[1::2], strict=True))


def get_signature(public_object):
    """Return the signature with annotations as strings, since some types are imported only for checkers."""
    return inspect.signature(public_object, annotation_format=Format.STRING)


def list_parameters(public_object):
    """Return the parameters of a function, method or constructor, without `self`."""
    if inspect.isclass(public_object) and issubclass(public_object, Exception):
        return []
    return [item for item in get_signature(public_object).parameters.values() if item.name != "self"]


def format_entry(name, public_object):
    """Format a signature and its docstring, apart from the examples, as Markdown."""
    parameters = [item.replace(annotation=item.empty) for item in list_parameters(public_object)]
    signature = re.sub(r"=<[^>]*>|=\w*Path\([^)]*\)", "=...", str(inspect.Signature(parameters)))
    is_method = name.partition(".")[0] in pathboost.__all__ and "." in name
    sections = parse_docstring(public_object)
    blocks = [f"{'####' if is_method else '###'} {name}", f"`{name.rpartition('.')[2]}{signature}`"]
    blocks.append(sections.pop("").strip())
    for title, text in sections.items():
        if title in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
            items = re.findall(r"^(\S.*)\n?((?: +.*\n?)*)", text, flags=re.M)
            lines = [f"- `{head}`: {' '.join(body.split())}".removesuffix(": ") for head, body in items]
            blocks += [f"**{title}**", "\n".join(lines)]
        elif title != "Examples":
            blocks += [f"**{title}**", text.strip()]
    return "\n\n".join(blocks)


def build_api_page():
    """Return the text of docs/api.md with an up-to-date reference section."""
    tour = API_PAGE.read_text(encoding="utf-8").partition(REFERENCE_HEADING)[0]
    objects = collect_public_objects() | {
        name: pkgutil.resolve_name(f"pathboost.{name}") for name in RETURN_TYPES
    }
    entries = "\n\n".join(format_entry(name, public_object) for name, public_object in objects.items())
    return f"{tour.rstrip()}\n\n{REFERENCE_HEADING}{INTRODUCTION}\n{entries}\n"


if __name__ == "__main__":
    API_PAGE.write_text(build_api_page(), encoding="utf-8")
