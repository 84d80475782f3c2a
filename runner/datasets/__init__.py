"""Reads the data that people have: npz files, Minari data sets and tables."""
