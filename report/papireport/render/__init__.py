"""The output formats. Each module has write(page, stream)."""
