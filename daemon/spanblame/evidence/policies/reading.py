"""Reads the policy file, and refuses whatever in it would silently check nothing."""

import json
from pathlib import Path
from typing import Any

import re2
from pydantic import ValidationError

from spanblame.evidence.facts.schemas import QUIET, UNCHECKED
from spanblame.settings.loading import explain
from spanblame.settings.policies import PolicyFile
from spanblame.settings.yaml_file import read_yaml
from spanblame.trace import InputError

# What the dialect has beside the keywords that have a validator of their own.
COMPANIONS = {"then", "else", "minContains", "maxContains"}
REMARKS = {"$schema", "$comment", "title", "description", "default", "examples"}


def read_policies(path: Path) -> PolicyFile:
    tree = read_yaml(path.expanduser(), typed=True)
    if not tree:
        raise InputError(f"{path} is empty; to have no policies, write `policies: {{}}`")
    try:
        # As JSON, every key is text.
        file = PolicyFile.model_validate(json.loads(json.dumps(tree)))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error.errors()[0], PolicyFile)}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: it may hold only text, numbers, lists and keys, and no alias in itself") from error
    for name, policy in file.policies.items():
        for key, schema in (("arguments", policy.arguments), ("result", policy.result)):
            if schema and (problem := _problem_in(schema)):
                raise InputError(f"{path}: policies.{name}.{key}{problem}")
    return file


def _problem_in(schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator, FormatChecker
    from jsonschema.exceptions import best_match

    keywords = {*Draft202012Validator.VALIDATORS, *COMPANIONS, *REMARKS} - {*UNCHECKED, "$ref", "format"}
    # The dialect's own meta-schema, which the anchor makes refuse other keywords at every depth.
    strict = {
        "$id": "urn:spanblame:policy",
        "$dynamicAnchor": "meta",
        "$ref": Draft202012Validator.META_SCHEMA["$id"],
        "propertyNames": {"enum": sorted(keywords)},
    }
    formats = FormatChecker(())
    formats.checks("regex", re2.error)(lambda pattern: not isinstance(pattern, str) or re2.compile(pattern, QUIET))
    error = best_match(Draft202012Validator(strict, format_checker=formats).iter_errors(schema))
    if error is None:
        return None
    is_keyword = error.schema is strict["propertyNames"]
    message = f"{error.instance!r} is not a JSON Schema keyword that is checked" if is_keyword else error.message
    return "".join(f".{part}" for part in error.absolute_path) + f": {message}"
