"""Reads the report of pmdapapi --verify."""
import re
from collections import namedtuple

Row = namedtuple("Row", "event cpu workload expected allowed counted verdict remark")


class Report:
    """`rows` is the table, `verdicts` is {event: verdict} and `facts` is {label: text} for what follows."""

    def __init__(self, text, status):
        self.text, self.status = text, status
        rows = re.findall(r"^(\S+) +(\d+|all|-)  (\S+) +(\S+) +(\S+) +(\S+)  (right|wrong|counts nothing|unchecked):? ?(.*)",
                          text, re.M)
        self.rows = [Row(*(int(cell) if cell.isdigit() else cell for cell in row)) for row in rows]
        self.verdicts = {row.event: row.verdict for row in self.rows}
        self.facts = dict(re.findall(r"^([A-Z][a-z ]+): +(.*(?:\n {19}.*)*)", text, re.M))
        print(text)

    @classmethod
    def of(cls, done):
        assert not done.stderr
        return cls(done.stdout, done.returncode)
