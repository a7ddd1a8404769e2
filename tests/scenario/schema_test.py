"""Holds src/scenario/scenario.schema.json to the reader, in both directions.

Usage: schema_test.py VERDICTS, the program that verdicts.c builds.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import unittest
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Tuple, Union

try:
    import jsonschema
    import yaml
except ImportError as error:
    print(f"Skipped: this Python lacks {error.name}")
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "src/scenario/scenario.schema.json").read_text())
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
VERDICTS = sys.argv.pop()
GONE = object()
Place = Tuple[Union[str, int], ...]

# Refusals that turn on a name, an expression or a number, which no schema can follow.
BEYOND_SHAPE = re.compile(
    "unknown (buffer|program|name) |no thunk has a name|has no unit|a second; write it in full"
    "|the list has|lists? of values for|'of_gpu' has [1-9]|this row has|is no preset, and there"
    "|needs at least one group|cannot be used in an expression|has no device|min is above"
)
UNKNOWN_KEY = re.compile("unknown (key|thunk|fault) '|this is a scenario, where")


def verdicts(documents: Iterable[Any]) -> list[str]:
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    done = subprocess.run([VERDICTS], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    said = done.stdout.splitlines()
    assert len(said) == lines.count("\n")
    return said


def words_in(*patterns: str) -> set[str]:
    """Every word that those sources spell as a string, and so all that they could compare with."""
    code = "".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    members = re.findall(r"(?:MEMBER|TILE)\((\w+), (\w+)", code)
    return {*re.findall(r'"([a-z_][a-z0-9_]*)"', code), *(word for pair in members for word in pair)}


def known_words(place: Place) -> set[str]:
    return MACHINE_WORDS if place[:1] == ("machine",) else SCENARIO_WORDS


SCENARIO_WORDS = words_in(
    "src/scenario/*.c", "src/runtime/**/*.c", "src/base/types.c", "src/base/outcome.c"
)
MACHINE_WORDS = words_in("sim/machine/machine.c", "sim/machine/parameters.c", "sim/machine/link_overrides.c", "src/runtime/job/method.c")
MACHINE_WORDS |= {path.stem for path in ROOT.glob("sim/machines/*.yaml")}


def replaced(value: Any, place: Place, new: Any) -> Any:
    if not place:
        return new
    copy = value.copy()
    if new is GONE and len(place) == 1:
        del copy[place[0]]
    else:
        copy[place[0]] = replaced(value[place[0]], place[1:], new) if place[1:] else new
    return copy


def alternatives(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "$ref" in schema:
        schema = SCHEMA["definitions"][schema["$ref"].rpartition("/")[2]]
    yield schema
    for part in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from alternatives(part)


def walk(value: Any, schemas: list[Any], place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """Each part of a document, with the schemas that could describe it."""
    options = [option for schema in schemas if schema for option in alternatives(schema)]
    yield place, value, options
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from walk(item, [option.get("items") for option in options], (*place, index))
    if isinstance(value, dict):
        for key, item in value.items():
            inner = [
                option.get("properties", {}).get(key, option.get("additionalProperties"))
                for option in options
            ]
            yield from walk(item, inner, (*place, key))


def schemas_within(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
    if isinstance(schema, (dict, list)):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from schemas_within(part)


def sample_parts() -> Iterator[tuple[Any, Place, Any, list[Any]]]:
    """The parts that each sample adds to the base, and all the base's own."""
    samples = yaml.safe_load(Path(__file__).with_name("schema_samples.yaml").read_text())
    base = samples["base"]
    with_buffers = {**base, "buffers": samples["buffers"]}
    entries = [({}, base)] + [(base, entry) for entry in samples["scenarios"]]
    entries += [(with_buffers, {"thunks": [thunk]}) for thunk in samples["thunks"]]
    for under, entry in entries:
        document = {**under, **entry}
        if "programs" in document:
            del document["thunks"]
        for place, value, options in walk(document, [SCHEMA]):
            if place[0] in entry if place else not under:
                yield document, place, value, options


PARTS = list(sample_parts())


class SchemaTest(unittest.TestCase):
    maxDiff = None

    def parts_with(self, keyword: str) -> Iterator[tuple[Any, Place, Any, Any]]:
        """For each schema that has `keyword`, one part of a sample that it describes."""
        wanted = {id(schema): schema for schema in schemas_within(SCHEMA) if keyword in schema}
        for document, place, value, options in PARTS:
            for option in options:
                is_word = value in option.get("enum", [])
                fits = is_word if keyword == "enum" else isinstance(value, dict)
                if fits and wanted.pop(id(option), None):
                    yield document, place, value, option
        self.assertEqual(list(wanted.values()), [], "no sample reaches these")

    def test_it_is_draft_7_and_describes_every_key(self) -> None:
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        for schema in schemas_within(SCHEMA):
            for key, inner in schema.get("properties", {}).items():
                self.assertTrue(any("description" in part for part in alternatives(inner)), key)

    def test_keys_are_the_readers(self) -> None:
        for document, place, value, schema in self.parts_with("properties"):
            words = sorted(known_words(place) | set(schema["properties"]))
            # Keys are checked before their values, so any value will do.
            kept = {} if schema.get("maxProperties") == 1 else value
            said = verdicts(replaced(document, place, {word: {}, **kept}) for word in words)
            known = {word for word, verdict in zip(words, said) if not UNKNOWN_KEY.search(verdict)}
            self.assertEqual(known, set(schema["properties"]), place)
            self.assertIs(schema["additionalProperties"], False, place)

    def test_words_are_the_readers_in_any_letter_case(self) -> None:
        for document, place, _, schema in self.parts_with("enum"):
            listed = {word for word in schema["enum"] if isinstance(word, str)}
            words = sorted(known_words(place) | listed)
            said = verdicts(replaced(document, place, word) for word in words)
            taken = {word for word, verdict in zip(words, said) if verdict == "ok"}
            self.assertEqual(taken, listed, place)
            near = [form for word in listed for form in (word.upper(), word + "x", "x" + word)]
            self.assert_agree([replaced(document, place, word) for word in near])

    def test_shapes_are_the_readers(self) -> None:
        for document, place, value, _ in PARTS:
            others = [None, [], {}, [value], {"other": value}]
            others += [1] if isinstance(value, (dict, list)) else []
            others += [GONE] if place else []
            self.assert_agree([replaced(document, place, other) for other in others])

    def test_keys_that_exclude_each_other(self) -> None:
        maps = [(d, p, v) for d, p, v, _ in PARTS if isinstance(v, dict) and len(p) == 3]
        mixed = [
            replaced(document, place, {**other, **value})
            for document, place, value in maps
            for _, other_place, other in maps
            if other_place[0] == place[0] and (place[0] == "machine" or other_place[2] == place[2])
        ]
        self.assert_agree([*mixed, {**PARTS[0][0], "programs": []}])

    def test_samples_and_examples_are_valid(self) -> None:
        samples = list({id(document): document for document, *_ in PARTS}.values())
        self.assertEqual(set(verdicts(samples)), {"ok"})
        paths = [*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("tests/conformance/**/*.yaml")]
        self.assertGreater(len(paths), 50)
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        examples = [yaml.load(path.read_text(), loader) for path in paths]
        presets = [yaml.load(path.read_text(), loader) for path in ROOT.glob("sim/machines/*")]
        for document in samples + examples + [{**samples[0], "machine": p} for p in presets]:
            VALIDATOR.validate(document)

    def assert_agree(self, documents: list[Any]) -> None:
        for document, verdict in zip(documents, verdicts(documents)):
            if not BEYOND_SHAPE.search(verdict):
                with self.subTest(document=json.dumps(document), reader=verdict):
                    self.assertEqual(VALIDATOR.is_valid(document), verdict == "ok")


if __name__ == "__main__":
    unittest.main()
