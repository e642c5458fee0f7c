"""The two promises of docs/reference.md: programs written against a release keep working, and what it stored opens.

The expected values are those of release 4e1ff2f. When one of these tests fails, fix the package and not the test.
They use only the commands, the public Python names and the stored files, and they pin no message's wording.
"""
