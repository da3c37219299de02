"""Makes perf's system calls through qa/tools/puppet.c, on whichever kernel that runs."""
from collections import namedtuple

Reading = namedtuple("Reading", "enabled running counts")


class Puppet:
    """`ask` sends a line and returns the reply. An error comes back as its name."""

    def __init__(self, ask):
        self.ask = ask

    def open(self, event, cpu=0, leader=-1, flags=""):
        reply = self.ask(f"open {event[0]} {event[1]} {cpu} {leader} {flags}").strip()
        return int(reply) if reply.isdigit() else reply

    def group(self, events, cpu=0, flags=""):
        """Opens and starts a group. Returns its leader, or the first error."""
        leader = self.open(events[0], cpu, flags=flags + "d")
        for event in events[1:]:
            if isinstance(member := self.open(event, cpu, leader, flags.replace("p", "")), str):
                return member
        self.do("start", leader)
        return leader

    def read(self, fd):
        """None for a group that has been evicted."""
        words = [int(word) for word in self.ask(f"read {fd}").split()]
        return Reading(words[1], words[2], words[3:]) if words else None

    def do(self, verb, fd):
        assert self.ask(f"{verb} {fd}").strip() == "0"
