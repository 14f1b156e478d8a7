"""The guards: each is one function, in a module of its name, that returns a `Hold` or None.

`checklists.py` says which of them are asked before each action, and `checking.py` asks them.
"""
