#include "maskwright-llama.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Running out of memory aborts, as it does in the library.
static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

static char *copy_of(const char *text) {
    return strcpy(allocate(strlen(text) + 1, 1), text);
}

// llama.cpp aborts when it is asked about a token of a model that has no tokenizer.
static llama_token token_count(const struct llama_vocab *vocab) {
    bool has_tokens = vocab && llama_vocab_type(vocab) != LLAMA_VOCAB_TYPE_NONE;
    return has_tokens ? llama_vocab_n_tokens(vocab) : 0;
}

// The bytes of a text token, or the name of a control token. The caller frees them.
static char *piece_of(const struct llama_vocab *vocab, llama_token token, size_t *length) {
    char none;
    int32_t needed = -llama_token_to_piece(vocab, token, &none, 0, 0, true);
    char *piece = allocate((size_t)needed + 1, 1);
    *length = (size_t)llama_token_to_piece(vocab, token, piece, needed, 0, true);
    return piece;
}

// llama.cpp relabels these control tokens as user-defined, so that its chat parsers can see them.
static bool is_harmony_marker(const char *piece) {
    static const char *const markers[] = {"<|start|>", "<|channel|>", "<|constrain|>",
                                          "<|message|>", "<|end|>"};
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++) {
        if (strcmp(piece, markers[i]) == 0) return true;
    }
    return false;
}

static uint8_t kind_of(enum llama_token_attr attributes, const char *piece, size_t length) {
    if (attributes & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN)) return MW_TOKEN_CONTROL;
    if (attributes & LLAMA_TOKEN_ATTR_USER_DEFINED && is_harmony_marker(piece)) {
        return MW_TOKEN_CONTROL;
    }
    return length == 0 || attributes & LLAMA_TOKEN_ATTR_UNUSED ? MW_TOKEN_UNUSED : MW_TOKEN_TEXT;
}

mw_vocabulary *mw_llama_vocabulary(const struct llama_vocab *vocab) {
    size_t count = (size_t)token_count(vocab), eos_count = 0;
    char **pieces = allocate(count, sizeof *pieces);
    size_t *lengths = allocate(count, sizeof *lengths);
    uint8_t *kinds = allocate(count, sizeof *kinds);
    uint32_t *eos_ids = allocate(count, sizeof *eos_ids);
    for (llama_token id = 0; (size_t)id < count; id++) {
        pieces[id] = piece_of(vocab, id, &lengths[id]);
        kinds[id] = kind_of(llama_vocab_get_attr(vocab, id), pieces[id], lengths[id]);
        if (llama_vocab_is_eog(vocab, id)) eos_ids[eos_count++] = (uint32_t)id;
    }
    mw_vocabulary *vocabulary = mw_vocabulary_from_tokens((const char *const *)pieces, lengths,
                                                          kinds, count, eos_ids, eos_count);
    for (size_t id = 0; id < count; id++) free(pieces[id]);
    free(pieces);
    free(lengths);
    free(kinds);
    free(eos_ids);
    return vocabulary;
}

// llama.h has no accessor for the setting, so this decodes a token that starts with a space. A
// letter has to follow, because some decoders also remove a space before punctuation.
bool mw_llama_drops_leading_space(const struct llama_vocab *vocab) {
    for (llama_token id = 0; id < token_count(vocab); id++) {
        char piece[32];
        int32_t length = llama_token_to_piece(vocab, id, piece, sizeof piece, 0, false);
        if (length > 1 && piece[0] == ' ' && piece[1] >= 'a' && piece[1] <= 'z') {
            return llama_detokenize(vocab, &id, 1, piece, sizeof piece, false, false) < length;
        }
    }
    return false;
}

struct state {
    mw_matcher *matcher;
    mw_status status;
    // NULL until there is a failure.
    char *error;
    size_t words;
    // After a failure, it holds the end-of-sequence ids alone.
    uint32_t mask[];
};

static struct llama_sampler *wrap(mw_matcher *matcher);

static void allow_only_the_end(struct state *state) {
    mw_vocabulary *vocabulary = mw_matcher_vocabulary(state->matcher);
    mw_vocabulary_fill_eos_mask(vocabulary, state->mask, state->words);
    mw_vocabulary_free(vocabulary);
}

// A sampler cannot return an error, and llama.cpp draws a token even if all are masked.
static void fail(struct state *state, mw_status status, const char *error) {
#ifdef MW_LLAMA_LOG_FAILURES
    // This is for a program that does not know that the sampler is ours, and so cannot ask.
    fprintf(stderr, "maskwright: an output is cut short, and is not valid: %s\n", error);
#endif
    state->status = status;
    state->error = copy_of(error);
    allow_only_the_end(state);
}

static void check(struct state *state, mw_status status) {
    if (status != MW_OK) fail(state, status, mw_last_error());
}

static const char *sampler_name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "maskwright";
}

static void sampler_accept(struct llama_sampler *sampler, llama_token token) {
    struct state *state = sampler->ctx;
    if (state->status == MW_OK) check(state, mw_matcher_accept(state->matcher, (uint32_t)token));
}

// Candidates may be any tokens in any order. None is removed or moved, because llama.cpp checks a
// drawn token by passing it alone and reading its logit back.
static void sampler_apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    struct state *state = sampler->ctx;
    if (state->status == MW_OK && candidates->size == 1) {
        // One step is quicker than a mask. A token that is refused gets the mask after all, which is
        // what finds that no token fits.
        size_t allowed = 0;
        uint32_t id = (uint32_t)candidates->data[0].id;
        if (mw_matcher_count_allowed(state->matcher, &id, 1, &allowed) == MW_OK && allowed) return;
    }
    if (state->status == MW_OK) {
        check(state, mw_matcher_fill_mask(state->matcher, state->mask, state->words));
    }
    for (size_t i = 0; i < candidates->size; i++) {
        uint32_t id = (uint32_t)candidates->data[i].id;
        // A branch on the bit would often be mispredicted.
        uint32_t word = id / 32 < state->words ? state->mask[id / 32] : 0;
        const float logits[2] = {-INFINITY, candidates->data[i].logit};
        candidates->data[i].logit = logits[word >> id % 32 & 1];
    }
    // Later samplers take the first of a sorted array to be the best.
    candidates->sorted = false;
}

static void sampler_reset(struct llama_sampler *sampler) {
    struct state *state = sampler->ctx;
    free(state->error);
    state->error = NULL;
    state->status = MW_OK;
    check(state, mw_matcher_reset(state->matcher));
}

static struct llama_sampler *sampler_clone(const struct llama_sampler *sampler) {
    const struct state *state = sampler->ctx;
    struct llama_sampler *clone = wrap(mw_matcher_fork(state->matcher));
    if (clone && state->status != MW_OK) fail(clone->ctx, state->status, state->error);
    return clone;
}

static void sampler_free(struct llama_sampler *sampler) {
    struct state *state = sampler->ctx;
    mw_matcher_free(state->matcher);
    free(state->error);
    free(state);
}

static struct llama_sampler_i sampler_interface = {
    .name = sampler_name,
    .accept = sampler_accept,
    .apply = sampler_apply,
    .reset = sampler_reset,
    .clone = sampler_clone,
    .free = sampler_free,
};

static struct llama_sampler *wrap(mw_matcher *matcher) {
    if (!matcher) return NULL;
    size_t words = mw_matcher_mask_words(matcher);
    struct state *state = allocate(1, sizeof *state + words * sizeof *state->mask);
    state->matcher = matcher;
    state->words = words;
    return llama_sampler_init(&sampler_interface, state);
}

static struct state *state_of(const struct llama_sampler *sampler) {
    return sampler && sampler->iface == &sampler_interface ? sampler->ctx : NULL;
}

struct llama_sampler *mw_llama_sampler_new(const mw_compiled *compiled,
                                           const mw_matcher_options *options) {
    return wrap(mw_matcher_new(compiled, options));
}

mw_status mw_llama_sampler_status(const struct llama_sampler *sampler) {
    const struct state *state = state_of(sampler);
    return state ? state->status : MW_ERROR_ARGUMENT;
}

const char *mw_llama_sampler_error(const struct llama_sampler *sampler) {
    const struct state *state = state_of(sampler);
    if (!state) return "the sampler is not from mw_llama_sampler_new";
    return state->error ? state->error : "";
}

mw_matcher *mw_llama_sampler_matcher(struct llama_sampler *sampler) {
    struct state *state = state_of(sampler);
    return state ? state->matcher : NULL;
}
