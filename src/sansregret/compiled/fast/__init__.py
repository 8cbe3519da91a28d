"""Our own pipeline, which compiles several times faster than Numba's and keeps the result.

It is built from Numba's private parts, so it is imported only if `switch` knows the version.
`entries` takes a kernel from `cache`, or else through `translation`, `lowering` and `machine`.
"""
