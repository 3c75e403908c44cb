"""Writes what comes from the package's own tables: the catalog, and parts of the docs."""

import inspect
import re
import tempfile
from pathlib import Path

import dla_store
from dla_store import settings
from dla_store.cli.options import options_of
from dla_store.store import catalog, schema
from dla_store.store.schema.kinds import Group
from dla_store.verbs import VERBS

ROOT = Path(__file__).parents[1]


def datasets():
    lines = []
    for name, group in [*schema.SCHEMA.items(), ("any dataset", Group("", schema.REMARKS))]:
        lines += [f"### `{name}`" if group.meaning else "### In any dataset", "", group.meaning, ""]
        if group.variables:
            lines += ["| Variable | Dimensions | Type | Meaning |", "|---|---|---|---|"]
        for key, own in group.variables.items():
            dimensions = ", ".join(own.dimensions.split())
            lines.append(
                f"| `{key}`{' (optional)' * own.optional} | {dimensions} | {own.dtype} | "
                f"{own.meaning} |"
            )
        lines.append("")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _typed(option):
    return " ".join(filter(None, [option.opts[0], option.metavar]))


def options():
    lines = []
    shared = {"CONDITION": settings.TrialSettings, "Any command that computes": settings.Cluster}
    commands = {f"`{name}`": verb.settings for name, verb in VERBS.items() if verb.arguments}
    for name, model in (shared | commands).items():
        extends = issubclass(model, settings.TrialSettings) and name not in shared
        usual = {o.name: o.help for o in options_of(settings.TrialSettings)} if extends else {}
        own = (option for option in options_of(model) if usual.get(option.name) != option.help)
        rows = [f"| `{_typed(option)}` | {' '.join(option.help.split())} |" for option in own]
        if rows:
            rows = [re.sub(r"(?<=\w)\|(?=\w)", r"\\|", row) for row in rows]
            lines += [
                f"### {name}{', beside a CONDITION' * extends}",
                "",
                "| Option | Meaning |",
                "|---|---|",
                *rows,
                "",
            ]
    return "\n".join(lines)


def _entry(name, function):
    """A docstring as Markdown. The options are in the commands' tables, so they are only named."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    positional = [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY]
    keywords = [f"`{p.name}`" for p in parameters if p.kind is p.KEYWORD_ONLY]
    text = inspect.getdoc(function)
    description = text.partition("\n\nParameters\n")[0].partition("\n\n>>>")[0]
    examples = "\n".join(line[4:] for line in text.splitlines() if line.startswith(">>> "))
    return [
        f"### `{name}({', '.join(positional + ['...'] * bool(keywords))})`",
        description,
        f"Keywords: {', '.join(keywords)}." if keywords else "",
        f"```python\ndla.{examples}\n```" if name in VERBS and examples else "",
    ]


def reference():
    study = dla_store.Study
    blocks = ["## Study", *_entry("Study", study)]
    blocks.append(
        "| Parameter | Holds |\n|---|---|\n"
        + "\n".join(
            f"| `{names}` | {meaning} |"
            for names, meaning in re.findall(r"(?m)^(\w.*) : .*\n +(.*)", inspect.getdoc(study))
        )
    )
    for name in ("open", "assign", "sel", "word_distance", "appearance", "cube"):
        blocks += _entry(f"Study.{name}", getattr(study, name))
    for name in ("words", "measures", "features"):
        blocks += [f"### `Study.{name}`", inspect.getdoc(getattr(study, name))]
    blocks += ["## Verbs", *(b for name, verb in VERBS.items() for b in _entry(name, verb.call))]
    return "\n\n".join(filter(None, blocks))


def pages():
    """Each page's path, and its text with all after the marker written afresh."""
    marker = "<!-- `make generated` writes the rest of this page. -->\n\n"
    parts = {ROOT / "docs/store.md": datasets(), ROOT / "docs/commands.md": options()}
    parts[ROOT / "docs/api.md"] = reference()
    return {
        path: path.read_text().partition(marker)[0] + marker + text.rstrip() + "\n"
        for path, text in parts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
    with tempfile.TemporaryDirectory() as folder:
        dla_store.demo(folder)
        names = dla_store.info(f"{folder}/demo.zarr")["dataset"].values
    (ROOT / "catalog.yaml").write_text(catalog.render(names, "{{ CATALOG_DIR }}/demo/demo.zarr"))
