"""What the site needs beyond mkdocs.yml: the pages outside docs/, and the full docstrings."""

import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

from pliant._estimators.shared_docs import expanded

ROOT = Path(__file__).parents[1]
OUTSIDE = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}  # and their pages on the site


def on_files(files: Files, config: MkDocsConfig) -> Files:
    files.remove(files.src_uris["index.md"])
    for name, page in OUTSIDE.items():
        text = (ROOT / name).read_text(encoding="utf-8")
        files.append(File.generated(config, page, content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Links are written to work in the repository, where those pages lie one folder up."""
    for name, page in OUTSIDE.items():
        markdown = re.sub(rf"\]\((\.\./)?((?:\.\./)*){name}", rf"](\2{page}", markdown)
    return markdown


class PublicDocstrings(griffe.Extension):
    """mkdocstrings reads the source without running it, and shows whatever has a docstring."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        if "not part of the public interface" in obj.docstring.value.lower():
            obj.docstring = None
        else:
            obj.docstring.value = expanded(obj.docstring.value)
