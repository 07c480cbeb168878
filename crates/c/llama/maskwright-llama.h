// Maskwright as a llama.cpp sampler. Compile maskwright-llama.c into your program, against the same
// llama.h, because the layout of llama.cpp's sampler interface changes between its releases.

#ifndef MASKWRIGHT_LLAMA_H
#define MASKWRIGHT_LLAMA_H

#include <llama.h>
#include <maskwright.h>

#ifdef __cplusplus
extern "C" {
#endif

// The model's tokens as llama_token_to_piece writes them. Every end-of-generation token is an
// end-of-sequence id. It keeps no pointer to `vocab`. NULL on failure: see mw_last_error.
mw_vocabulary *mw_llama_vocabulary(const struct llama_vocab *vocab);

// Whether llama_detokenize drops the first token's leading space. If you decode the output with it,
// pass this to mw_matcher_options_set_drop_leading_space.
bool mw_llama_drops_leading_space(const struct llama_vocab *vocab);

// A sampler that masks candidates. Put it first in a chain, and tell it of no prompt token. `options`
// may be NULL. NULL on failure: see mw_last_error.
struct llama_sampler *mw_llama_sampler_new(const mw_compiled *compiled,
                                           const mw_matcher_options *options);

// The sampler's first failure since it was made or reset, or MW_OK. After a failure it allows only
// end-of-generation, so an output that has ended is valid only if this is MW_OK. For a sampler of
// another kind it is MW_ERROR_ARGUMENT.
mw_status mw_llama_sampler_status(const struct llama_sampler *sampler);

// That failure's message, or "". It lasts until the sampler is reset or freed.
const char *mw_llama_sampler_error(const struct llama_sampler *sampler);

// The sampler's own matcher, for rollback, drafts and forced tokens. Do not free it. NULL for a
// sampler of another kind.
mw_matcher *mw_llama_sampler_matcher(struct llama_sampler *sampler);

#ifdef __cplusplus
}
#endif

#endif
