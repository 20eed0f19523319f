"""Checks the index set-up against a running server. `run` starts that, and calls this."""

import json
import random
import re
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Event = dict[str, Any]

PROJECT = Path(__file__).parents[2]
SAMPLES = PROJECT / "rules/samples"
URL, *MORE_LOGS = sys.argv[1:]
BATCH = 2000


def call(path: str, body: str | None = None) -> Any:
    data = None if body is None else body.encode()
    request = urllib.request.Request(
        f"{URL}/{path}", data, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        request
    ) as response:
        return json.load(response)


def run(*arguments: str | Path) -> list[str]:
    done = subprocess.run(
        ["sidereal", "run", *arguments], capture_output=True, check=False
    )
    assert done.returncode < 2 and done.stdout, done.stderr
    return [line.decode() for line in done.stdout.splitlines()]


def rejections(index: str, lines: list[str]) -> list[tuple[str, Any]]:
    """Indexes the lines, each with its position as its id."""
    errors = []
    for start in range(0, len(lines), BATCH):
        batch = enumerate(lines[start : start + BATCH], start)
        body = "".join(
            f'{{"index":{{"_id":"{number}"}}}}\n{line}\n' for number, line in batch
        )
        for line, item in zip(lines[start:], call(f"{index}/_bulk", body)["items"]):
            if "error" in item["index"]:
                errors.append((line[:300], str(item["index"]["error"])[:500]))
    call(f"{index}/_refresh", "")
    return errors


def count(index: str, query: Event) -> int:
    return int(call(f"{index}/_count", json.dumps({"query": query}))["count"])


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, path)
    elif value is not None:
        yield path, value


def setUpModule() -> None:
    """Runs the manual's own commands."""
    manual = (PROJECT / "docs/shipping.md").read_text()
    commands = re.findall(r"```sh\n(sidereal index pipeline.*?)```", manual, re.DOTALL)[
        0
    ]
    call("_cluster/health?wait_for_status=yellow")
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", f"url={URL}\n{commands}"], check=True
    )


class PackagedSensors(unittest.TestCase):
    """The samples, all in one index."""

    index = "sidereal-samples"
    lines: list[str]
    events: list[dict[str, Any]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.lines = run(SAMPLES / "events.jsonl", *sorted(SAMPLES.glob("*.log")))
        cls.events = [dict(leaves(json.loads(line))) for line in cls.lines]
        errors = rejections(cls.index, cls.lines)
        assert not errors, errors

    def assert_finds(self, query: Event, expected: int) -> None:
        self.assertGreater(expected, 0)
        self.assertEqual(count(self.index, query), expected, query)

    def test_locations_are_geo_points(self) -> None:
        for side in ["source", "destination"]:
            field = f"{side}.geo.location"
            melbourne = {
                "geo_distance": {"distance": "50km", field: {"lat": -37.8, "lon": 145}}
            }
            cities = [event.get(f"{side}.geo.city_name") for event in self.events]
            self.assert_finds(melbourne, cities.count("Melbourne"))

    def test_every_key_is_kept_and_can_be_searched(self) -> None:
        types = call("_ingest/pipeline/sidereal")["sidereal"]["processors"][0][
            "script"
        ]["params"]["types"]
        for number, line in enumerate(self.lines):
            stored = list(leaves(call(f"{self.index}/_doc/{number}")["_source"]))
            terms: list[Event] = [{"ids": {"values": [str(number)]}}]
            for path, value in leaves(json.loads(line)):
                name = f"{path}_value" if types.get(path) == "object" else path
                if path != "@timestamp":
                    self.assertIn((name, value), stored)
                if name in types and types[name] != "date":
                    terms.append({"term": {name: value}})
                elif name not in types and isinstance(value, str):
                    terms.append({"term": {"sidereal.fields": f"{path}={value}"}})
            self.assert_finds({"bool": {"filter": terms}}, 1)

    def test_a_rule_is_found_in_any_position(self) -> None:
        name = next(
            filter(None, (it.get("threat.triage.rules.1.name") for it in self.events))
        )
        expected = sum(name in event.values() for event in self.events)
        self.assert_finds({"term": {"threat.triage.rules.name": name}}, expected)

    def test_an_alert_that_is_sent_twice_is_stored_once(self) -> None:
        body = "".join(f'{{"index":{{}}}}\n{line}\n' for line in self.lines * 2)
        self.assertFalse(call("sidereal-twice/_bulk?refresh", body)["errors"])
        ids = [
            event["threat.triage.id"]
            for event in self.events
            if "threat.triage.id" in event
        ]
        self.assertEqual(count("sidereal-twice", {"ids": {"values": ids}}), len(ids))
        self.assertGreater(len(ids), 0)
        self.assertEqual(
            count("sidereal-twice", {"match_all": {}}), 2 * len(self.lines) - len(ids)
        )

    def test_scores_are_numbers(self) -> None:
        expected = sum(
            event.get("threat.triage.score", 0) >= 70 for event in self.events
        )
        self.assert_finds({"range": {"threat.triage.score": {"gte": 70}}}, expected)


class OtherEvents(unittest.TestCase):
    def test_each_spelling_of_a_time_becomes_the_timestamp(self) -> None:
        events: list[Event] = [
            {"ts": 1709287200.0},
            {"timestamp": 1709287200000},
            {"timestamp": "2024-03-01T04:00:00.000000-0600"},
            {"UtcTime": "2024-03-01 10:00:00.000"},
            {"ts": "soon", "eventTime": "2024-03-01T11:00:00+01:00"},
            {
                "@timestamp": "2030-01-01T00:00:00Z",
                "threat": {"triage": {"time": "2024-03-01T10:00:00Z"}},
            },
        ]
        self.assertEqual(
            rejections("sidereal-times", [*map(json.dumps, events), "{}"]), []
        )
        instant = {"term": {"@timestamp": "2024-03-01T10:00:00.000Z"}}
        self.assertEqual(count("sidereal-times", instant), len(events))
        self.assertEqual(
            count("sidereal-times", {"exists": {"field": "@timestamp"}}),
            len(events) + 1,
        )

    def test_zeeks_source_and_host_share_an_index_with_those_of_ecs(self) -> None:
        zeek = {
            "source": "HTTP",
            "host": "example.org",
            "source.geo.city_name": "Utrecht",
        }
        ecs = {"source": {"geo": {"city_name": "Utrecht"}}, "host": {"name": "pc1"}}
        self.assertEqual(
            rejections("sidereal-clash", [json.dumps(zeek), json.dumps(ecs)]), []
        )
        self.assertEqual(
            count("sidereal-clash", {"term": {"source.geo.city_name": "Utrecht"}}), 2
        )
        self.assertEqual(count("sidereal-clash", {"term": {"source_value": "HTTP"}}), 1)
        self.assertEqual(count("sidereal-clash", {"term": {"host.name": "pc1"}}), 1)

    def test_no_shape_of_field_costs_an_alert(self) -> None:
        chance = random.Random(20)
        parts = [
            "source",
            "geo",
            "location",
            "lat",
            "lon",
            "host",
            "host_value",
            "name",
            "id",
            "orig_h",
            "orig_p",
        ]
        parts += [
            "timestamp",
            "@timestamp",
            "ts",
            "learning",
            "threat",
            "uri",
            "text",
            "_source",
            "_id.x",
            "_seq_no",
            "x",
            "",
            " ",
        ]
        names = [
            *parts,
            "source.geo.location",
            "id.orig_h",
            "id.orig_p",
            "destination.geo.location.lat",
        ]
        plain = [
            None,
            True,
            0,
            -1.5,
            200,
            1e300,
            2**63 - 1,
            "",
            "text",
            "1e999",
            "10.0.0.1",
            "é" * 20000,
        ]

        def members(depth: int) -> Event:
            keys = (
                ".".join(chance.choices(names, k=chance.choice([1, 1, 2])))
                for _ in range(3)
            )
            return {key: value(depth + 1) for key in keys}

        def value(depth: int) -> Any:
            kind = chance.randrange(4 if depth < 3 else 2)
            if kind == 2:
                return [value(depth + 1) for _ in range(chance.randrange(3))]
            return members(depth) if kind == 3 else chance.choice(plain)

        events = [members(0) for _ in range(1500)]
        events += [
            {f"field{number}": number for number in range(5000)},
            {"id.orig_p": [1] * 100_000},
        ]
        with tempfile.TemporaryDirectory() as folder:
            rules, log = Path(folder, "all.stellar"), Path(folder, "log.jsonl")
            rules.write_text(
                'sensor all when true\nentity host\nalert "Any" {\nwhen true\nscore 50\n}'
            )
            log.write_text("".join(json.dumps(event) + "\n" for event in events))
            lines = run("--rules", rules, log)
        self.assertEqual(rejections("sidereal-shapes", lines)[:5], [])
        self.assertEqual(
            count("sidereal-shapes", {"term": {"threat.triage.score": 50}}), len(events)
        )

    def test_an_event_that_the_script_cannot_read_is_indexed_as_it_is(self) -> None:
        self.assertEqual(
            rejections("sidereal-huge", [json.dumps({"n": 2**70, "is_alert": True})]),
            [],
        )
        self.assertEqual(
            count("sidereal-huge", {"exists": {"field": "sidereal.pipeline_error"}}), 1
        )

    def test_the_logs_that_were_named(self) -> None:
        for log in MORE_LOGS:
            with self.subTest(log):
                lines = run(log)
                errors = rejections("sidereal-logs", lines)
                print(f"{log}: {len(errors)} of {len(lines)} rejected")
                self.assertEqual(errors[:5], [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
