"""gdb's remote protocol, spoken for a `Timeline`, which does all the moving.

`_connection` carries packets, and `_server` has the table that leads from each to its handler.
Nothing that the debugger sends can change the run, or reach a file of this machine.
"""
