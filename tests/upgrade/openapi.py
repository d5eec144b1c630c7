"""Finds what a client of the release's OpenAPI document could trip on in a later one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Value:
    """What a schema allows at one path, over all its alternatives."""

    types: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    is_required: bool = False


def breaking_changes(old: Any, new: Any) -> Iterator[str]:
    for path, methods in old["paths"].items():
        for method, before in methods.items():
            route = f"{method.upper()} {path}"
            after = new["paths"].get(path, {}).get(method)
            if after is None:
                yield f"{route} is gone"
                continue
            sent = request_changes(request_values(old, before), request_values(new, after))
            yield from (f"{route}: the request's {change}" for change in sent)
            got = reply_changes(reply_values(old, before), reply_values(new, after))
            yield from (f"{route}: the reply's {change}" for change in got)


def request_changes(before: dict[str, Value], after: dict[str, Value]) -> Iterator[str]:
    for path, was in before.items():
        now = after.get(path)
        if now is None:
            yield f"{path} is gone"
        elif now.types and was.types - now.types:
            yield f"{path} may no longer be {sorted(was.types - now.types)}"
        elif now.words and was.words - now.words:
            yield f"{path} may no longer be {sorted(was.words - now.words)}"
    for path, now in after.items():
        was_required = path in before and before[path].is_required
        if now.is_required and not was_required and path.rpartition(".")[0] in before:
            yield f"{path} is now required"


def reply_changes(before: dict[str, Value], after: dict[str, Value]) -> Iterator[str]:
    for path, was in before.items():
        now = after.get(path)
        if now is None:
            yield f"{path} is gone"
        elif was.types - {"null"} and now.types - was.types:
            yield f"{path} may now be {sorted(now.types - was.types)}"
        elif was.is_required and not now.is_required:
            yield f"{path} may now be absent"
        elif now.words and was.words - now.words:
            yield f"{path} is never {sorted(was.words - now.words)}"


def request_values(document: Any, operation: Any) -> dict[str, Value]:
    values = {"query": Value()}
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "query":
            values[f"query.{parameter['name']}"] = Value(is_required=parameter.get("required"))
    collect(document, json_schema(operation.get("requestBody", {})), "body", values, [])
    return values


def reply_values(document: Any, operation: Any) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for status, reply in operation["responses"].items():
        if status.startswith("2"):
            collect(document, json_schema(reply), status, values, [])
    return values


def json_schema(message: Any) -> Any:
    return message.get("content", {}).get("application/json", {}).get("schema")


def collect(
    document: Any, schema: Any, path: str, values: dict[str, Value], inside: list[str]
) -> None:
    """Adds a schema's values by their paths. `inside` names the schemas that it is part of."""
    if schema is None:
        return
    value = values.setdefault(path, Value())
    if not isinstance(schema, dict):
        return
    name = schema.get("$ref", "").rpartition("/")[2]
    if name and name not in inside:
        collect(document, document["components"]["schemas"][name], path, values, [*inside, name])
    for key in ["anyOf", "oneOf", "allOf"]:
        for alternative in schema.get(key, []):
            collect(document, alternative, path, values, inside)
    types = schema.get("type", [])
    value.types.update([types] if isinstance(types, str) else types)
    value.words.update(map(str, schema.get("enum", [])))
    if "const" in schema:
        value.words.add(str(schema["const"]))
    collect(document, schema.get("items"), f"{path}[]", values, inside)
    for key, inner in schema.get("properties", {}).items():
        collect(document, inner, f"{path}.{key}", values, inside)
        values[f"{path}.{key}"].is_required |= key in schema.get("required", [])
