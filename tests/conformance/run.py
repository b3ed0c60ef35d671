"""Runs any implementation of the judge against the conformance cases. It needs only Python.

    python3 tests/conformance/run.py -- arbiter verify --json -

The command is started once for each file of cases. It reads one bundle a line from standard input, and
writes one verdict a line, in the same order. docs/verifying.md has the format.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

CASES = Path(__file__).parent / "cases"
GAME_TYPES = ("gomoku", "werewolf")
_NOT_INPUT = ("name", "rules", "expect")


def load(folder, game_type):
    lines = (folder / f"{game_type}.jsonl").read_text(encoding="utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def differences(case, verdict):
    """A sentence for each field of the verdict that is not as the case expects."""
    if not isinstance(verdict, dict):
        return [f"expected a JSON object, got {json.dumps(verdict)[:200]}"]
    found = []
    for field, expected in case["expect"].items():
        got = verdict.get(field)
        if field == "ignored":
            whys = {str(entry.get("id")): entry.get("why") for entry in _objects(got)}
            got = {event_id: whys.get(event_id) for event_id in expected}
            agrees = got == expected
        elif field == "problems":
            got = [entry.get("code") for entry in _objects(got)]
            agrees = all(code in got for code in expected) if expected else not verdict.get(field)
        else:
            agrees = got == expected
        if not agrees:
            found.append(f"{field}: expected {json.dumps(expected)}, got {json.dumps(got)}")
    return found


def _objects(value):
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def ask(command, cases, timeout_s):
    """The command's answers. Its exit status is not read, as a failed game may well set it."""
    bundles = [{field: value for field, value in case.items() if field not in _NOT_INPUT} for case in cases]
    text = "".join(json.dumps(bundle) + "\n" for bundle in bundles)
    output = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, timeout=timeout_s).stdout
    return [_answer(line.decode("utf-8-sig", "replace")) for line in output.splitlines() if line.strip()]


def _answer(line):
    try:
        return json.loads(line)
    except ValueError:
        return line


def count_passes(game_type, cases, verdicts):
    """Print each case that fails."""
    if len(verdicts) != len(cases):
        print(f"FAIL {game_type}: {len(cases)} cases need as many lines of output, and got {len(verdicts)}")
        return 0
    passes = 0
    for case, verdict in zip(cases, verdicts, strict=True):
        found = differences(case, verdict)
        if found:
            rules = f" ({', '.join(case['rules'])})" if case.get("rules") else ""
            print(f"FAIL {game_type}: {case['name']}{rules}", *found, sep="\n    ")
        else:
            passes += 1
    return passes


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--game", choices=GAME_TYPES, help="run only this game type's cases")
    parser.add_argument(
        "--cases", type=Path, default=CASES, metavar="FOLDER", help="take the cases from here"
    )
    parser.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="for each game type")
    parser.add_argument("command", nargs="+", help="the implementation and its arguments, after --")
    options = parser.parse_args(arguments)

    all_pass = True
    for game_type in [options.game] if options.game else GAME_TYPES:
        try:
            cases = load(options.cases, game_type)
            verdicts = ask(options.command, cases, options.timeout)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            parser.exit(2, f"Error: cannot run the {game_type} cases: {error}\n")
        passes = count_passes(game_type, cases, verdicts)
        print(f"{game_type}: {passes} of {len(cases)} cases pass")
        all_pass = all_pass and 0 < passes == len(cases)
    return 0 if all_pass else 1


if __name__ == "__main__":
    sys.exit(main())
