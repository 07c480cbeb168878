"""Writes tiny random models, each as a folder and as GGUF, with the logits that Transformers gives.

Its arguments are the folder to fill, and a SentencePiece model whose tokens they get.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from transformers import AutoConfig, AutoModelForCausalLM

TEXT = "Zoë  said:\n\t1234 \U0001f9ea unbelievable quokkas"
LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
MODELS = {
    "llama": {"head_dim": 16, "rope_parameters": LLAMA3},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 16, "attention_bias": True},
}


def write_tokens(writer, pieces):
    ids, kinds = range(len(pieces)), gguf.TokenType
    tests = {pieces.IsUnknown: kinds.UNKNOWN, pieces.IsControl: kinds.CONTROL}
    tests[pieces.IsByte] = kinds.BYTE
    writer.add_tokenizer_model("llama")
    writer.add_token_list([pieces.IdToPiece(id) for id in ids])
    writer.add_token_scores([pieces.GetScore(id) for id in ids])
    writer.add_token_types(
        [next((kind for test, kind in tests.items() if test(id)), kinds.NORMAL) for id in ids]
    )
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_chat_template("{{ bos_token }}{{ messages[0].content }}")


def write_gguf(path, model, pieces, quantisation):
    config, width = model.config, model.model.layers[0].self_attn.head_dim
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(width)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    base = config.rope_parameters["rope_theta"]
    writer.add_rope_freq_base(base)
    write_tokens(writer, pieces)
    if config.model_type == "llama":
        plain = base ** -(torch.arange(0, width, 2) / width)
        writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[config.model_type.upper()], 2)
    for name, tensor in model.named_parameters():
        rows = tensor.detach().numpy()
        if config.model_type == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
            halves = rows.reshape(-1, 2, width // 2, rows.shape[1])
            rows = np.ascontiguousarray(halves.swapaxes(1, 2)).reshape(rows.shape)
        kind = quantisation if rows.ndim == 2 else gguf.GGMLQuantizationType.F32
        name = names.get_name(name, try_suffixes=[".weight", ".bias"])
        writer.add_tensor(name, gguf.quantize(rows, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(folder, pieces):
    torch.manual_seed(1)
    tokens = [1, *pieces.Encode(TEXT)]
    for kind, settings in MODELS.items():
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = AutoConfig.for_model(kind, vocab_size=len(pieces), **sizes, **heads, **settings)
        model = AutoModelForCausalLM.from_config(config).eval()
        with torch.no_grad():
            for tensor in model.parameters():
                tensor.normal_(std=0.3 if tensor.ndim == 2 else 1)
            logits = model(torch.tensor([tokens])).logits[0, -1].tolist()
        model.save_pretrained(folder / kind)
        (folder / f"{kind}.json").write_text(json.dumps([TEXT, tokens, logits]))
        for name in ("F32", "Q8_0"):
            quantisation = gguf.GGMLQuantizationType[name]
            write_gguf(folder / f"{kind}-{name}.gguf", model, pieces, quantisation)


main(Path(sys.argv[1]), SentencePieceProcessor(model_file=sys.argv[2]))
