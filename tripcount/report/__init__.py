"""What users hold: reports on modules, functions, loops and exits."""
