"""The cases of files.py. Each module's `cases` yields named functions, which raise Mismatch to fail."""
