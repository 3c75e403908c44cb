"""Writes what comes from the package's own tables: the catalog, and parts of the docs."""

import re
import tempfile
from pathlib import Path

import dla_store
from dla_store import settings
from dla_store.cli import COMMANDS
from dla_store.cli.options import options_of
from dla_store.store import catalog, schema
from dla_store.store.schema.kinds import Group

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
    shared = {"CONDITION": settings.Condition, "Any command that computes": settings.Cluster}
    for name, model in (
        shared | {f"`{n}`": command.options for n, command in COMMANDS.items()}
    ).items():
        extends = issubclass(model, settings.Condition) and name not in shared
        usual = {o.name: o.help for o in options_of(settings.Condition)} if extends else {}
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


def pages():
    """Each page's path, and its text with all after the marker written afresh."""
    marker = "<!-- `make generated` writes the rest of this page. -->\n\n"
    parts = {ROOT / "docs/store.md": datasets(), ROOT / "docs/commands.md": options()}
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
