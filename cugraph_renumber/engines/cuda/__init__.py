"""The CUDA engine and sampler: Numba kernels over CuPy arrays.

A batch's keys are read as its seeds, hop-0 majors, hop-0 minors, hop-1 majors and so on. A vertex's
first appearance is then its least position, which an atomic minimum in a hash table finds whatever
order the threads run in. A bitmap marks those positions, and a vertex's local ID is the number of
bits set before its own.

    run_kernels    cut the rows into runs of one batch and hop; grouped rows are never sorted
    small_batches  number a batch of up to 512 keys with one thread block, in shared memory
    large_batches  number the others in tiles of 1,024 keys, a wave of whole batches at a time
    hop_kernels    draw the edges of a hop, for all batches at once

The host waits twice in a renumbering, however many waves there are: for the runs, and for the
counts by hop. More than 1,024 runs, or a seeds frame on the GPU, each add a wait. Only those tables
and the seeds are copied to the host. Types, strings, the other orders and ungrouped rows add CuPy
or cuDF steps, whose number does not depend on the batches.
"""
