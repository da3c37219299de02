"""The kinds of report. Each takes intervals, and gives a report and the rows to show."""
