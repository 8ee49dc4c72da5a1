"""The modules behind the `benchmark` command.

Each module in BENCHMARKS has a docstring whose first line is its help text, `add_arguments(parser)`, and
`run_benchmark(options)`, which yields `Table`s. With default options it should finish within a few minutes.
"""

BENCHMARKS = [
    "charts",
    "commands",
    "crowd",
    "pages",
    "import_",
    "disguises",
    "prints",
    "reconciliation",
    "registration",
    "search",
    "runs",
]
