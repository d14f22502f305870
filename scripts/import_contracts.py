"""A kind of contract that import-linter lacks: a list of all that some packages may import."""

from typing import cast

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class OnlyImports(Contract):
    """The modules of `packages` directly import only one another and what is listed.

    `bases` are packages, with all their modules. `public` are single modules.
    """

    packages = fields.ListField(subfield=fields.StringField())
    bases = fields.ListField(subfield=fields.StringField(), required=False)
    public = fields.ListField(subfield=fields.StringField())

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        importers = _modules_of(graph, cast(list[str], self.packages))
        bases = _modules_of(graph, cast(list[str], self.bases or []))
        allowed = importers | bases | set(cast(list[str], self.public))
        forbidden = [
            f"{importer} imports {imported}"
            for importer in sorted(importers)
            for imported in sorted(graph.find_modules_directly_imported_by(importer) - allowed)
        ]
        return ContractCheck(kept=not forbidden, metadata={"forbidden": forbidden})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for line in check.metadata["forbidden"]:
            output.print_error(line)


def _modules_of(graph: ImportGraph, packages: list[str]) -> set[str]:
    """These packages, and every module in them."""
    return {module for each in packages for module in (each, *graph.find_descendants(each))}
