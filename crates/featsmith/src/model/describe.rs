//! A model in words, for the command and for Python.
