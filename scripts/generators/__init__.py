"""What scripts/generate-share.py is made of: a module for each kind of file in share/."""
NOTICE = "# Written by scripts/generate-share.py of pmdapapi.\n"
