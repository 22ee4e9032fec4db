"""The command line, a client of the library.

`process` sets up and ends the process, and `app` finds the command's module. Each of those declares a
`Command`, from which `command` builds the Typer command and its help. `programs` is StarSpace's five.
"""
