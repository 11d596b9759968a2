"""What MkDocs needs to build the site from pages that are also read in the repository."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = re.compile(r"\]\(\.\./([\w./-]+)(?:#[\w-]+)?\)")  # a link to a file beyond docs/


def on_files(files, config):
    """The README is the home page, and linked files beyond docs/ are served as text."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    home = re.sub(r"\]\((?!#|\w+:)", "](../", readme).replace("](../docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    linked = set()
    for page in files.documentation_pages():
        linked.update(OUTSIDE.findall(page.content_string))
        page.content_string = OUTSIDE.sub(r"](source/\1.txt)", page.content_string)
    for path in linked:
        files.append(File.generated(config, f"source/{path}.txt", abs_src_path=str(ROOT / path)))


class LazyFields(griffe.Extension):
    """Show a result's `@stored` and `@lazy` fields as attributes, not as methods."""

    def on_function(self, *, func, **_):
        if any(str(each.value) in ("stored", "lazy") for each in func.decorators):
            field = griffe.Attribute(
                func.name, lineno=func.lineno, annotation=func.returns, docstring=func.docstring
            )
            func.parent.set_member(func.name, field)
