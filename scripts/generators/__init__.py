"""The parts of scripts/generate-share.py: a module for each kind of file that it writes."""
NOTICE = "# Written by scripts/generate-share.py of pmdapapi.\n"
