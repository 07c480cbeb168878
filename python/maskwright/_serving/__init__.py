"""What the backends for vLLM and SGLang share."""
