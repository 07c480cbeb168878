// Prints a chat model's answer as JSON that satisfies a schema. The model checks drafts, and so
// writes several tokens in each forward pass.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maskwright-llama.h"

// Newer headers deprecate llama_batch for llama_batch_ext, which older ones lack. llama.h has no
// version of its own, so define this yourself if the guess is wrong for your build.
#ifndef HAS_BATCH_EXT
#define HAS_BATCH_EXT (LLAMA_SESSION_VERSION >= 11)
#endif

enum { DRAFT_TOKENS = 8 };

struct tokens {
    llama_token *ids;
    int32_t count;
};

static void need(bool succeeded, const char *message) {
    if (succeeded) return;
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

// The message is read here, after the call that failed has set it.
static void *made(void *handle) {
    need(handle, mw_last_error());
    return handle;
}

static void log_errors(enum ggml_log_level level, const char *text, void *context) {
    (void)context;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static mw_grammar *read_schema(const char *path) {
    FILE *file = fopen(path, "rb");
    need(file, "cannot open the schema");
    char *text = NULL;
    size_t length = 0;
    while (!feof(file)) {
        text = realloc(text, 2 * length + 4096);
        need(text, "out of memory");
        length += fread(text + length, 1, length + 4096, file);
        need(!ferror(file), "cannot read the schema");
    }
    fclose(file);

    mw_grammar_options *options = mw_grammar_options_new();
    mw_grammar_options_set_closed_objects(options, true);
    mw_grammar_options_set_plain_ascii(options, true);
    mw_grammar_options_set_lenient(options, true);
    mw_grammar *grammar = made(mw_grammar_from_json_schema(text, length, options));
    mw_grammar_options_free(options);
    free(text);
    return grammar;
}

// Has drafts spelled in the tokenizer's own tokens.
static size_t encode(void *vocab, const char *text, size_t length, uint32_t *tokens, size_t room) {
    int32_t count = llama_tokenize(vocab, text, (int32_t)length, (llama_token *)tokens,
                                   (int32_t)room, false, false);
    return count < 0 ? 0 : (size_t)count;
}

// A server would make the vocabulary once, and the compiled grammar once for each schema.
static struct llama_sampler *constraint_for(const mw_grammar *grammar,
                                            const struct llama_vocab *vocab, size_t max_tokens) {
    mw_vocabulary *vocabulary = made(mw_llama_vocabulary(vocab));
    mw_vocabulary_set_encoder(vocabulary, encode, (void *)vocab);
    mw_compiled *compiled = made(mw_compile(grammar, vocabulary));
    mw_matcher_options *options = mw_matcher_options_new();
    mw_matcher_options_set_max_tokens(options, max_tokens);
    struct llama_sampler *constraint = made(mw_llama_sampler_new(compiled, options));
    mw_matcher_options_free(options);
    mw_compiled_free(compiled);
    mw_vocabulary_free(vocabulary);
    return constraint;
}

// Appends the tokens of a text. Control tokens' names count only in the template's own parts.
static void append(struct tokens *tokens, const struct llama_vocab *vocab, const char *text,
                   size_t length, bool is_template) {
    int32_t room = (int32_t)length + 3;
    tokens->ids = realloc(tokens->ids, (size_t)(tokens->count + room) * sizeof(llama_token));
    need(tokens->ids, "out of memory");
    int32_t count = llama_tokenize(vocab, text, (int32_t)length, tokens->ids + tokens->count, room,
                                   tokens->count == 0, is_template);
    need(count >= 0, "cannot tokenise the prompt");
    tokens->count += count;
}

static struct tokens chat_prompt(const struct llama_model *model, const char *question) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const llama_chat_message turn = {.role = "user", .content = "\1"};
    char text[4096] = {0};
    llama_chat_apply_template(llama_model_chat_template(model, NULL), &turn, 1, true, text,
                              sizeof text - 1);
    const char *gap = strchr(text, '\1');
    need(gap, "llama.cpp does not know this model's chat template");

    struct tokens prompt = {NULL, 0};
    append(&prompt, vocab, text, (size_t)(gap - text), true);
    append(&prompt, vocab, question, strlen(question), false);
    append(&prompt, vocab, gap + 1, strlen(gap + 1), true);
    return prompt;
}

static void print_token(const struct llama_vocab *vocab, llama_token token) {
    char piece[1024];
    int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, false);
    need(length >= 0, "a token is too long to print");
    fwrite(piece, 1, (size_t)length, stdout);
    fflush(stdout);
}

// One forward pass over the tokens from `start` on, with the logits of the last `outputs`.
static void read_tokens(struct llama_context *context, struct tokens text, llama_pos start,
                        int32_t outputs) {
#if HAS_BATCH_EXT
    struct llama_batch_ext *batch = llama_batch_ext_init(context);
    need(batch, "cannot make a batch");
    for (llama_pos at = start; at < text.count; at++) {
        int32_t index = llama_batch_ext_add_token(batch, 0, text.ids[at]);
        need(index >= 0 && llama_batch_ext_set_pos(batch, index, &at), "cannot fill the batch");
        llama_batch_ext_set_output_logits(batch, index, at >= text.count - outputs);
    }
    need(llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) == 0, "the model failed");
    llama_batch_ext_free(batch);
#else
    llama_batch batch = llama_batch_get_one(text.ids + start, text.count - start);
    batch.logits = calloc((size_t)batch.n_tokens, 1);
    need(batch.logits, "out of memory");
    memset(batch.logits + batch.n_tokens - outputs, 1, (size_t)outputs);
    need(llama_decode(context, batch) == 0, "the model failed");
    free(batch.logits);
#endif
}

// Appends the answer to `text`, which has room for it and a draft. The budget guarantees that this
// ends. Each token is sampled as it is without drafts, so they change no output.
static void write_answer(struct llama_context *context, struct llama_sampler *chain,
                         mw_matcher *matcher, struct tokens text) {
    const struct llama_model *model = llama_get_model(context);
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    // A recurrent state cannot take back a refused draft.
    bool can_forget = !llama_model_is_recurrent(model) && !llama_model_is_hybrid(model);
    // A server would keep one drafter for all its requests.
    mw_drafter *drafter = made(mw_drafter_new());
    const uint32_t *prompt = (const uint32_t *)text.ids;
    mw_drafts *drafts = made(mw_drafts_new(drafter, matcher, prompt, (size_t)text.count));

    int32_t read = 0, passes = 0, written = 0;
    for (bool has_ended = false; !has_ended; passes++) {
        size_t count;
        llama_token *draft = text.ids + text.count;
        mw_status status = mw_drafts_propose(drafts, matcher, 1, (uint32_t *)draft,
                                             can_forget ? DRAFT_TOKENS : 0, &count);
        need(status == MW_OK, mw_last_error());
        int32_t drafted = (int32_t)count;
        read_tokens(context, (struct tokens){text.ids, text.count + drafted}, read, drafted + 1);

        // The next logits are of use only if the model has chosen the drafted token.
        bool is_drafted = true;
        for (int32_t i = 0; is_drafted && !has_ended; i++) {
            llama_token token = llama_sampler_sample(chain, context, i - drafted - 1);
            is_drafted = i < drafted && token == draft[i];
            has_ended = llama_vocab_is_eog(vocab, token);
            if (!has_ended) print_token(vocab, token);
            text.ids[text.count++] = token;
            written++;
        }
        read = text.count - 1;
        need(llama_memory_seq_rm(llama_get_memory(context), 0, read, -1), "cannot forget a draft");
    }
    putchar('\n');
    fprintf(stderr, "%d tokens in %d passes\n", (int)written, (int)passes);
    mw_drafts_free(drafts);
    mw_drafter_free(drafter);
}

int main(int argc, char **argv) {
    need(argc == 4 || argc == 5, "the arguments are MODEL.gguf SCHEMA.json PROMPT [MAX_TOKENS]");
    char *rest = "";
    long max_tokens = argc == 5 ? strtol(argv[4], &rest, 10) : 256;
    need(!*rest && max_tokens > 0 && max_tokens <= 1000000, "MAX_TOKENS is from 1 to 1000000");
    mw_grammar *grammar = read_schema(argv[2]);

    llama_log_set(log_errors, NULL);
    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    need(model, "cannot load the model");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    struct llama_sampler *constraint = constraint_for(grammar, vocab, (size_t)max_tokens);
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, constraint);
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(40));
    llama_sampler_chain_add(chain, llama_sampler_init_temp(0.3f));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(1));

    struct tokens text = chat_prompt(model, argv[3]);
    size_t room = (size_t)(text.count + max_tokens + DRAFT_TOKENS);
    text.ids = realloc(text.ids, room * sizeof *text.ids);
    need(text.ids, "out of memory");
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = (uint32_t)room;
    struct llama_context *context = llama_init_from_model(model, parameters);
    need(context, "cannot make a context");

    write_answer(context, chain, mw_llama_sampler_matcher(constraint), text);
    need(mw_llama_sampler_status(constraint) == MW_OK, mw_llama_sampler_error(constraint));

    free(text.ids);
    llama_sampler_free(chain);
    llama_free(context);
    llama_model_free(model);
    mw_grammar_free(grammar);
    return 0;
}
