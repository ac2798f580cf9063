"""One reader per structure format.

A reader splits a file's lines into one `Record` per molecule. Each record holds its text and a parser, which is
called later, possibly in another process.
"""
