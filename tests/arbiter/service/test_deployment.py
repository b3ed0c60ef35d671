"""The deployment files give the store a budget that fits their memory limit."""

import re

import yaml

from tests.support.service import ROOT
from workers.store.budget import RESERVE

PEAK_OVER_BUDGET = 2 * (1 + RESERVE)  # Redis forks to rewrite its AOF.
PROCESSES_MB = 500


def megabytes(text):
    number, unit = re.search(r"(\d+)([MG])", text.upper()).groups()
    return int(number) * (1024 if unit == "G" else 1)


def test_the_systemd_unit():
    unit = (ROOT / "ops/deploy/commons-arbiter.service").read_text()
    (limit,) = re.findall(r"^MemoryMax=(.*)", unit, re.M)
    (budget,) = re.findall(r"^Environment=ARBITER_MAX_STORE=(.*)", unit, re.M)
    assert megabytes(limit) >= PROCESSES_MB + PEAK_OVER_BUDGET * megabytes(budget)


def test_the_compose_file():
    services = yaml.safe_load((ROOT / "ops/deploy/compose.yml").read_text())["services"]
    budget = services["arbiter"]["environment"]["ARBITER_MAX_STORE"]
    assert megabytes(services["redis"]["mem_limit"]) >= PEAK_OVER_BUDGET * megabytes(budget)
