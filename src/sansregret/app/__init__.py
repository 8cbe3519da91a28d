"""The audit as a page, served to the owner's own browser. It does no arithmetic of its own.

`server` listens, behind `guard`. `views` has the `pages` turn requests into changes of the
`Workspace`, which holds the owner's `inputs` and has the library read and audit them.
"""
