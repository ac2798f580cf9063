"""Compiles kernels ahead of their first call, in worker processes that fill the on-disk cache.

`manifest` lists the kernels with their argument types, `pool` assigns them to processes, and `worker` compiles
them. All of it is an optimisation: a kernel that no worker has compiled is compiled on its first call.
"""
