from msgspec.structs import replace

from arbiter.cli.werewolf.report import report
from tests.support.werewolf import Game


def test_the_report_says_what_the_verdict_left_out():
    verdict = Game(5).finish().verdict_if("end", winner="wolves")
    assert "not shown" not in report(verdict)
    text = report(replace(verdict, periods_omitted=3, problems_omitted=7))
    assert "The first 3 days and nights are not shown" in text and "7 more problems are not shown" in text
