"""A pytest plugin that stands for `-p cudf.pandas` where there is no GPU."""

import os

import cudf.pandas

from tests.cuda import host_cudf

os.environ["RAPIDS_NO_INITIALIZE"] = "1"  # or it would look for a GPU to put a memory pool on
with host_cudf.installed():  # its proxy for arrays keeps the CuPy that it finds now
    cudf.pandas.install()
