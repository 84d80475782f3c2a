# Everything in one process.
name: local
