"""Write the GGUF files that the llama.cpp tests read: a small chat model, and a bare vocabulary."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from gguf import MODEL_ARCH, GGMLQuantizationType, GGUFWriter, TokenType, get_tensor_name_map
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Kinds of token that neither real vocabulary has.
EXTRA_TOKENS = {
    "<|channel|>": TokenType.CONTROL,
    "<think>": TokenType.USER_DEFINED,
    "[PAD0]": TokenType.UNUSED,
}


def from_hub(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def typed_tokens(tokenizer: dict[str, Any]) -> dict[str, TokenType]:
    """Every token of a tokenizer.json, in id order."""
    ids = tokenizer["model"]["vocab"]
    tokens = dict.fromkeys(sorted(ids, key=ids.get), TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["content"]] = TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
    if tokenizer["model"]["byte_fallback"]:
        tokens |= {token: TokenType.BYTE for token in tokens if re.fullmatch("<0x..>", token)}
        tokens[tokenizer["model"]["unk_token"]] = TokenType.UNKNOWN
    return tokens


def add_tokens(writer: GGUFWriter, kind: str, tokens: dict[str, TokenType]) -> None:
    writer.add_tokenizer_model(kind)
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))


def add_weights(writer: GGUFWriter, config: dict[str, Any]) -> None:
    names = get_tensor_name_map(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in SafetensorsLocal(from_hub("model.safetensors")).tensors.items():
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if new_name is None or tensor.dtype != "BF16":
            raise SystemExit(f"cannot convert {name}, of type {tensor.dtype}")
        bits = np.asarray(tensor.mmap_bytes()).view(np.uint16).reshape(tensor.shape)
        if bits.ndim == 1:
            writer.add_tensor(new_name, (bits.astype(np.uint32) << 16).view(np.float32))
            continue
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows, where transformers pairs the halves of a head.
            bits = bits.reshape(-1, 2, half_head, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)
        writer.add_tensor(new_name, bits, raw_dtype=GGMLQuantizationType.BF16)


def add_model(writer: GGUFWriter) -> None:
    config = json.loads(from_hub("config.json").read_bytes())
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads(from_hub("tokenizer.json").read_bytes())
    add_tokens(writer, "gpt2", typed_tokens(tokenizer))
    writer.add_tokenizer_pre("smollm")
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    settings = json.loads(from_hub("tokenizer_config.json").read_bytes())
    writer.add_chat_template(settings["chat_template"])
    add_weights(writer, config)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help=f"the GGUF file; by default it holds {MODEL}")
    parser.add_argument(
        "--vocabulary", type=Path, help="write only this SentencePiece-style tokenizer.json"
    )
    arguments = parser.parse_args()
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    writer = GGUFWriter(arguments.output, "llama")
    if arguments.vocabulary:
        tokens = typed_tokens(json.loads(arguments.vocabulary.read_bytes()))
        add_tokens(writer, "llama", tokens | EXTRA_TOKENS)
    else:
        add_model(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
