"""The command line, which is a client of the library.

A new command is one module in `commands/`, and a new group of commands is one package there. Nothing needs to be
registered; the overview of `commands` has the details. A new flag is declared in `starspy.config`.

The modules are listed from the top down, and each imports only from those below it.

- `programs/` has StarSpace's five programs, for the shims that `starspy shims` writes.
- `process` starts and ends the process, and turns errors and signals into exit statuses.
- `app` is the Typer app, and `tree` has its groups and commands.
- `discovery` finds the commands' modules, and `parameters` declares their flags to Typer for help and completion.
- `commands/` has the commands themselves.
- `flag_sets`, `models` and `streaming` hold what several commands share.
- `result_table` and `records` lay out the matches of queries.
- `grammar` reads a command's words by StarSpace's rules, and `output` writes to standard output.
"""
