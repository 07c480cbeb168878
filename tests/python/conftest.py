import os
import sys

import pytest
import torch

# Triton reads this as it defines a kernel.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("triton") and sys.platform != "linux":
        pytest.skip("Triton is built for Linux only")
