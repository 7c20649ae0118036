"""Reading scenario files, and writing files so that a crash never leaves half of one."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tourbench.errors import InputError
from tourbench.scenario import Scenario
from tourbench.shapes import keyword, validated

MAX_FILE_BYTES = 200 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Replace a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    with draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines([text] if isinstance(text, str) else text)
    draft.replace(path)


def read_documents(path: Path) -> Iterator[tuple[str, Any]]:
    """The documents of a JSON, JSON Lines or YAML file, each with words for where it stands."""
    text = read_text(path)
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        yield from ((str(path), document) for document in _parse_yaml(text, path))
    elif suffix in (".jsonl", ".ndjson"):
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield f"{path}, line {number}", parse_json(line, f"{path}, line {number}")
    else:
        yield str(path), parse_json(text, str(path))


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {max(fields, key=keys.count)!r} is given twice")
    return fields


def _parse_yaml(text: str, path: Path) -> list[Any]:
    # YAML 1.2, because 1.1 reads an unquoted 18:00 as the number 1080.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        documents = [doc for doc in YAML(typ="safe", pure=True).load_all(text) if doc is not None]
        # Aliases let a short file stand for a vast or endless one.
        for count, _ in enumerate(json.JSONEncoder(default=str).iterencode(documents)):
            if count > 100 * len(text):
                raise ValueError("its aliases expand to over 100 times its size")
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    return documents


def read_scenarios(path: str | Path, constraints: Mapping[str, Any] = {}) -> list[Scenario]:
    """Every scenario in a file: one, a list, or `{"meetings": [...]}`.

    `constraints` replace those of the same name in each scenario.
    """
    entries: list[tuple[str, Any]] = []
    for source, document in read_documents(Path(path)):
        if isinstance(document, dict) and list(map(keyword, document)) == ["meetings"]:
            (document,) = document.values()
        if isinstance(document, list):
            entries += [(f"{source}, scenario {at}", item) for at, item in enumerate(document, 1)]
        else:
            entries.append((source, document))
    if not entries:
        raise InputError(f"{path}: holds no scenario")
    return parse_scenarios(entries, constraints)


def parse_scenarios(
    entries: Iterable[tuple[str, Any]], constraints: Mapping[str, Any] = {}
) -> list[Scenario]:
    """Scenarios from (source, data) pairs. Equal titles with no id are numbered apart."""
    scenarios: dict[str, Scenario] = {}
    for at, (source, data) in enumerate(entries, 1):
        if not isinstance(data, Mapping):
            raise InputError(f"{source}: a scenario is an object with a title and participants")
        scenario = validated(Scenario, _constrained(data, constraints), source)
        if scenario.id in scenarios and "id" not in map(keyword, data):
            scenario = scenario.model_copy(update={"id": f"{scenario.id}-{at}"})
        if scenario.id in scenarios:
            raise InputError(f"{source}: id: {scenario.id!r} is used by an earlier scenario")
        scenarios[scenario.id] = scenario
    return list(scenarios.values())


def constrain(scenarios: list[Scenario], constraints: Mapping[str, Any]) -> list[Scenario]:
    """The scenarios, with `constraints` in place of their own of the same name."""
    if not constraints:
        return scenarios
    return parse_scenarios(((f"scenario {s.id!r}", s.model_dump()) for s in scenarios), constraints)


def scenario_lines(scenarios: Iterable[Scenario]) -> Iterator[str]:
    """JSON Lines that `read_scenarios` reads back."""
    for scenario in scenarios:
        content = scenario.model_dump(mode="json", exclude_none=True)
        yield json.dumps(content, ensure_ascii=False, separators=(",", ":")) + "\n"


def _constrained(data: Mapping[str, Any], constraints: Mapping[str, Any]) -> Mapping[str, Any]:
    key = next((key for key in data if keyword(key) == "constraints"), "constraints")
    own = data.get(key) or {}
    if not constraints or not isinstance(own, Mapping):
        return data
    merged = {keyword(name): value for name, value in (*own.items(), *constraints.items())}
    return {**data, key: merged}
