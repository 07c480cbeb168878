// The llama.cpp sampler. Its arguments are SmolLM2's and Mistral's vocabularies, each as a GGUF file
// and then as a tokenizer.json.

#include <maskwright-llama.h>
#include <math.h>

#include "check.h"

static const struct llama_vocab *vocab;
static mw_vocabulary *vocabulary;

static void quiet(enum ggml_log_level level, const char *text, void *context) {
    (void)context;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static llama_token token_for(const char *text) {
    for (llama_token id = llama_vocab_n_tokens(vocab) - 1; id >= 0; id--) {
        char piece[64];
        int32_t length = llama_token_to_piece(vocab, id, piece, sizeof piece, 0, true);
        if ((size_t)length == strlen(text) && !memcmp(piece, text, strlen(text))) return id;
    }
    CHECK(!"the vocabulary has the token");
}

static bool is_text(llama_token token) {
    const char *bytes;
    size_t length;
    OK(mw_vocabulary_text(vocabulary, (uint32_t)token, &bytes, &length));
    return length > 0;
}

static struct llama_sampler *sampler_for(const char *regex, const mw_matcher_options *options) {
    mw_grammar *grammar = mw_grammar_from_regex(TEXT(regex), NULL);
    mw_compiled *compiled = mw_compile(grammar, vocabulary);
    struct llama_sampler *sampler = mw_llama_sampler_new(compiled, options);
    CHECK(sampler);
    mw_compiled_free(compiled), mw_grammar_free(grammar);
    return sampler;
}

// The way in which llama.cpp checks a token that it has drawn without the grammar.
static bool allows(struct llama_sampler *sampler, llama_token token) {
    llama_token_data only = {.id = token, .logit = 1};
    llama_sampler_apply(sampler, &(llama_token_data_array){&only, 1, -1, false});
    return only.logit != -INFINITY;
}

static void tokens_agree_with(const char *file) {
    uint32_t ids[16];
    size_t count;
    OK(mw_vocabulary_eos_ids(vocabulary, ids, 16, &count));
    for (size_t i = 0; i < count; i++) CHECK(llama_vocab_is_eog(vocab, (llama_token)ids[i]));
    mw_vocabulary *reference = mw_vocabulary_from_file(file, ids, count);
    CHECK(reference);
    CHECK(mw_llama_drops_leading_space(vocab) == mw_vocabulary_drops_leading_space(reference));
    for (uint32_t id = 0; id < mw_vocabulary_size(reference); id++) {
        const char *ours, *theirs;
        size_t our_length, their_length;
        OK(mw_vocabulary_text(vocabulary, id, &ours, &our_length));
        OK(mw_vocabulary_text(reference, id, &theirs, &their_length));
        CHECK(our_length == their_length && !memcmp(ours, theirs, our_length));
    }
    mw_vocabulary_free(reference);
}

static void a_full_array_agrees_with_llama_cpp_s_own_grammar(void) {
    struct llama_sampler *samplers[] = {
        sampler_for("[a-c]+ [0-9]", NULL),
        llama_sampler_init_grammar(vocab, "root ::= [a-c]+ \" \" [0-9]", "root"),
    };
    size_t size = (size_t)llama_vocab_n_tokens(vocab);
    llama_token_data *rows = calloc(2 * size, sizeof *rows);
    const char *steps[] = {"ab", " ", "7", NULL};
    for (int step = 0; step < 4; step++) {
        for (size_t which = 0; which < 2; which++) {
            llama_token_data *row = rows + which * size;
            for (size_t id = 0; id < size; id++) row[id] = (llama_token_data){(llama_token)id, 1, 0};
            llama_sampler_apply(samplers[which], &(llama_token_data_array){row, size, -1, false});
            if (steps[step]) llama_sampler_accept(samplers[which], token_for(steps[step]));
        }
        CHECK(!memcmp(rows, rows + size, size * sizeof *rows));
    }
    OK(mw_llama_sampler_status(samplers[0]));
    CHECK(mw_llama_sampler_status(samplers[1]) == MW_ERROR_ARGUMENT);
    CHECK(!mw_llama_sampler_matcher(samplers[1]));
    llama_sampler_free(samplers[0]), llama_sampler_free(samplers[1]), free(rows);
}

static void a_sorted_part_is_masked_by_id(void) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, sampler_for("[ab]", NULL));
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(1));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(0));
    llama_token_data part[] = {{token_for("z"), 5, 0}, {INT32_MAX, 4, 0}, {-1, 3, 0},
                               {token_for("b"), 2, 0}, {token_for("a"), 1, 0}};
    llama_token_data_array candidates = {part, 5, -1, true};
    llama_sampler_apply(chain, &candidates);
    CHECK(candidates.data[candidates.selected].id == token_for("b"));
    llama_sampler_free(chain);
}

static void clones_resets_and_failures(void) {
    llama_token a = token_for("a"), b = token_for("b"), end = llama_vocab_eos(vocab);
    struct llama_sampler *sampler = sampler_for("ab", NULL);
    CHECK(!strcmp(llama_sampler_name(sampler), "maskwright"));
    llama_sampler_accept(sampler, a);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    llama_sampler_accept(sampler, b);
    CHECK(allows(sampler, end) && !allows(clone, end) && allows(clone, b));
    OK(mw_matcher_rollback(mw_llama_sampler_matcher(sampler), 2));
    CHECK(allows(sampler, a) && !allows(sampler, end));
    llama_sampler_free(sampler);

    llama_sampler_accept(clone, a);
    sampler = llama_sampler_clone(clone);
    llama_sampler_free(clone);
    CHECK(mw_llama_sampler_status(sampler) == MW_REFUSED && allows(sampler, end));
    CHECK(!allows(sampler, b) && strstr(mw_llama_sampler_error(sampler), "not allowed"));
    llama_sampler_reset(sampler);
    CHECK(mw_llama_sampler_status(sampler) == MW_OK && allows(sampler, a) && !allows(sampler, end));
    llama_sampler_free(sampler);
}

static void a_mask_that_fails_ends_the_output(void) {
    // SmolLM2 has no token for this byte.
    struct llama_sampler *sampler = sampler_for("\\x04", NULL);
    CHECK(allows(sampler, llama_vocab_eos(vocab)) && !allows(sampler, token_for("a")));
    CHECK(mw_llama_sampler_status(sampler) == MW_ERROR_NO_TOKEN);
    llama_sampler_free(sampler);
}

static void the_leading_space_follows_llama_detokenize(void) {
    llama_token word = token_for(" the");
    char text[16];
    CHECK(llama_detokenize(vocab, &word, 1, text, sizeof text, false, false) == 3);
    mw_matcher_options *options = mw_matcher_options_new();
    OK(mw_matcher_options_set_drop_leading_space(options, mw_llama_drops_leading_space(vocab)));
    struct llama_sampler *dropping = sampler_for("the", options), *plain = sampler_for("the", NULL);
    CHECK(allows(dropping, word) && !allows(plain, word));
    llama_sampler_free(dropping), llama_sampler_free(plain), mw_matcher_options_free(options);
}

static void added_tokens_keep_their_kinds(void) {
    CHECK(llama_vocab_get_attr(vocab, token_for("<|channel|>")) & LLAMA_TOKEN_ATTR_USER_DEFINED);
    CHECK(!is_text(token_for("<|channel|>")) && is_text(token_for("<think>")));
    CHECK(!is_text(llama_vocab_n_tokens(vocab) - 1));
}

static struct llama_model *check_any_vocabulary(const char *gguf, const char *tokenizer_json) {
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(gguf, parameters);
    CHECK(model && (vocabulary = mw_llama_vocabulary(vocab = llama_model_get_vocab(model))));
    tokens_agree_with(tokenizer_json);
    tokens_agree_with(gguf);
    a_full_array_agrees_with_llama_cpp_s_own_grammar();
    a_sorted_part_is_masked_by_id();
    clones_resets_and_failures();
    return model;
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    llama_log_set(quiet, NULL);
    GIVES_NOTHING(mw_llama_vocabulary(NULL), MW_ERROR_VOCABULARY, "end-of-sequence");
    GIVES_NOTHING(mw_llama_sampler_new(NULL, NULL), MW_ERROR_ARGUMENT, "compiled is null");

    struct llama_model *model = check_any_vocabulary(argv[1], argv[2]);
    a_mask_that_fails_ends_the_output();
    mw_vocabulary_free(vocabulary), llama_model_free(model);

    model = check_any_vocabulary(argv[3], argv[4]);
    the_leading_space_follows_llama_detokenize();
    added_tokens_keep_their_kinds();
    mw_vocabulary_free(vocabulary), llama_model_free(model);
    puts("the llama.cpp sampler passed");
    return 0;
}
