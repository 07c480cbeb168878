"""The speculative method in vLLM's registry. Every process imports this, so it stays light."""

from __future__ import annotations

from vllm.v1.worker.gpu.spec_decode.speculator_config import SpeculatorConfig


class Config(SpeculatorConfig):
    """A method with no model."""

    speculator_class = "maskwright.vllm._speculator.Speculator"
