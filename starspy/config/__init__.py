"""Every flag, declared once with its default, its limits and its help.

A model keeps its settings, which come in three groups: `text`, `model` and `training`. A command's options are not
kept, and come in four: `run`, `tables`, `query` and `language`. Code takes only the group that it needs. `schema` joins
the groups, `flags` says how one flag is declared and checked, and `modes` names the values of -trainMode.

A group gets only the dataclass methods that it needs, because each of them is compiled anew at every start.
"""
