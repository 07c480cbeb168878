"""The interpreter runs a kernel as Python, so only Triton's compiler shows that a GPU can."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import triton
from triton.backends.compiler import GPUTarget
from maskwright._triton import _mask_block as kernel

for rows, group in [("*i64", 1), ("constexpr", 8)]:
    types = ["*bf16", "*i32", rows, *["i32"] * 5, "constexpr", "constexpr"]
    constants = {"BLOCK": 2048, "GROUP": group} | ({"rows": None} if rows == "constexpr" else {})
    aligned = {(kernel.arg_names.index(name),): [["tt.divisibility", 16]]
               for name in ["logits", "width", "logits_stride"]}
    signature = dict(zip(kernel.arg_names, types))
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    print("st.global.v4" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"])
"""


@pytest.mark.triton
def test_the_kernel_compiles_for_a_gpu_and_stores_groups_as_vectors(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert output.split() == ["False", "True"]
