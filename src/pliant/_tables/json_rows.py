"""JSON and JSON Lines, in the shapes that people and pandas give a table."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pliant._data.cells import series_of
from pliant._tables.table import Table, by_position, require_width, stored_table

_SPACE = re.compile(r"[\s\ufeff]*")


def open_json(source: str, text: str) -> Table:
    try:
        documents = list(_documents(text))
        records = _records(documents[0] if len(documents) == 1 else documents)
        rows = [dict(_flattened(record)) for record in records]
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{source} is not valid JSON: {error}.") from None
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            f"{source} is JSON, but not a table: a list of records, or an object of equal columns."
        ) from None
    names = list(dict.fromkeys(name for row in rows for name in row))
    require_width(source, len(names))
    columns = [series_of([row.get(name) for row in rows]) for name in names]
    return stored_table(source, by_position(columns), names)


def _documents(text: str) -> Iterator[Any]:
    """One document, or one after another."""
    decoder, position = json.JSONDecoder(), 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        document, position = decoder.raw_decode(text, position)
        yield document


def _records(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, list):
        has_header = bool(document) and isinstance(document[0], list)
        return _named(document[0], document[1:]) if has_header else document
    parts = list(document.values())
    if {"columns", "data"} <= document.keys():  # pandas' "split"
        return _named(document["columns"], document["data"])
    tables = [part for part in parts if isinstance(part, list) and part and type(part[0]) is dict]
    if len(tables) == 1:  # records, with some facts about them
        return tables[0]
    if all(isinstance(part, list) for part in parts):
        return _named(list(document), list(zip(*parts, strict=True)))
    if not all(isinstance(part, dict) for part in parts):
        return [document]
    if all(key.isdecimal() for key in document):  # records by row number
        return parts
    labels = dict.fromkeys(label for part in parts for label in part)  # columns by row label
    return [{name: part.get(label) for name, part in document.items()} for label in labels]


def _named(names: list[Any], rows: list[Any]) -> list[dict[str, Any]]:
    return [dict(zip(map(str, names), row, strict=True)) for row in rows]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's cells. Those of a record within it have names such as "engine.power"."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, list) else value
