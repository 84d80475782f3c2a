"""Expands a command or an experiment's sweep into validated jobs. Nothing here runs one."""
