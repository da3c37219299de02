"""pmdapapi --verify on the emulated POWER machine, whose PMU counts instructions and cycles but no branches."""
import pytest

from harness.guest import boot
from harness.verify import Report


def test_instructions_pass_and_branches_fail():
    seen = boot("""
        verify() {
            status=0
            section $1
            pmdapapi --verify "$2" 2>/dev/null || status=$?
            section $1.status
            echo $status
        }
        verify good 'TOT_INS@2 TOT_CYC@2 faults@2 cs@2'
        verify bad 'TOT_INS@1 BR_INS@1'
    """)
    good, bad = (Report(seen[name], *seen.numbers(f"{name}.status")) for name in ("good", "bad"))
    assert [row.verdict for row in good.rows] == ["right"] * 4 and good.status == 0
    assert good.rows[0].counted == pytest.approx(96_000_000, rel=0.005)
    assert "POWER9" in good.facts["Processor"] and good.facts["Hardware counters"] == "6 per CPU"
    assert bad.verdicts == {"TOT_INS": "right", "BR_INS": "counts nothing"} and bad.status == 1
