"""The manual as a site: `sphinx-build -W -c docs . site`.

Its source is the whole repository, so that the same links work in the site and in plain Markdown.
"""

import re
import shutil

project = html_title = "Fishworld"
copyright = "The Fishworld authors"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "benchmarks/*.md"]
exclude_patterns = [".*", "runs", "results", "site"]
extensions = ["myst_parser"]
myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3
html_theme = "furo"
smartquotes = html_copy_source = html_use_index = False


def add_navigation(app, name, source):
    """The sidebar follows the README's table of pages, with a section for each row."""
    if name != root_doc:
        return
    table = source[0].partition("## The manual")[2]
    for caption, row in re.findall(r"^\| (.+?) \| (.*\.md\).*) \|$", table, re.MULTILINE):
        pages = "\n".join(re.findall(r"\]\((\S+)\.md\)", row))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def keep_errors_with_their_means(app, name, source):
    source[0] = re.sub(r" (?=± )|(?<=[±≥≤≈]) (?=[\d-])", "\N{NO-BREAK SPACE}", source[0])


def add_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("source-read", keep_errors_with_their_means)
    app.connect("build-finished", add_index)
