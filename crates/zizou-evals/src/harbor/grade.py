"""Exits with 0 if every test in the first argument, a JSON list, passed in the reports in $ZIZOU_TEST_RESULTS.

It names tests exactly as Zizou does. Further arguments are reports that are elsewhere.
"""

import json
import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

SKIPPED, PASSED, FAILED = range(3)
CONTROL_CHARACTER = re.compile(r"(?i)[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(x0*1[0-9a-f]|x0*[0-8bcef]|27);")


def junit(text):
    def cases(node, suites):
        if node.tag == "testsuite":
            suites = [*suites, node.get("name")]
        if node.tag == "testcase":
            tags = {child.tag for child in node}
            outcome = FAILED if tags & {"failure", "error"} else SKIPPED if "skipped" in tags else PASSED
            owners = suites if node.get("classname", "test") == "test" else [node.get("classname")]
            yield [*owners, node.get("name")], outcome
        for child in node:
            yield from cases(child, suites)

    return cases(ElementTree.fromstring(CONTROL_CHARACTER.sub("", text).lstrip()), [])


def jest(text):
    for file in json.loads(text)["testResults"]:
        for test in file["assertionResults"]:
            outcome = {"passed": PASSED, "failed": FAILED}.get(test["status"], SKIPPED)
            yield [file["name"], *test["ancestorTitles"], test["title"]], outcome


def go(text):
    outcomes = {"pass": PASSED, "fail": FAILED}
    for event in (json.loads(line) for line in text.split("\n") if line.startswith("{")):
        if event.get("Test") and event["Action"] in outcomes:
            yield [event["Package"], event["Test"]], outcomes[event["Action"]]


def cargo(text):
    target = None
    for line in text.splitlines():
        if running := re.match(r"     Running (?:unittests )?(.*?) \((?:.*/)?(.*)-", line):
            target = f"{running[2]} {running[1]}"
        elif line.startswith("   Doc-tests "):
            target = None
        elif target and (test := re.fullmatch(r"test (.*?)(?: - should panic)? \.\.\. (ok|FAILED)", line)):
            yield [target, test[1]], PASSED if test[2] == "ok" else FAILED


PARSERS = {".xml": junit, ".jest.json": jest, ".go.jsonl": go, ".cargo.txt": cargo}


def outcomes(reports):
    found = {}
    for report in reports:
        for parse in (parse for suffix, parse in PARSERS.items() if report.name.endswith(suffix)):
            try:
                for parts, outcome in parse(report.read_text(encoding="utf-8-sig", errors="replace")):
                    name = " > ".join(filter(None, parts)).replace(os.getcwd() + "/", "")
                    found[name] = max(outcome, found.get(name, SKIPPED))
            except (ElementTree.ParseError, KeyError, ValueError) as problem:
                print(f"{report} cannot be read: {problem}")
    return found


if __name__ == "__main__":
    found = outcomes([*Path(os.environ["ZIZOU_TEST_RESULTS"]).iterdir(), *map(Path, sys.argv[2:])])
    failing = [name for name in json.loads(Path(sys.argv[1]).read_bytes()) if found.get(name) != PASSED]
    for name in failing:
        print(f"did not pass: {name}")
    sys.exit(bool(failing))
