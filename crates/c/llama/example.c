// Prints a chat model's answer as JSON that satisfies a schema.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "maskwright-llama.h"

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

// A server would make the vocabulary once, and the compiled grammar once for each schema.
static struct llama_sampler *constraint_for(const mw_grammar *grammar,
                                            const struct llama_vocab *vocab, size_t max_tokens) {
    mw_vocabulary *vocabulary = made(mw_llama_vocabulary(vocab));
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
static void append(llama_batch *batch, const struct llama_vocab *vocab, const char *text,
                   size_t length, bool is_template) {
    int32_t room = (int32_t)length + 3;
    batch->token = realloc(batch->token, (size_t)(batch->n_tokens + room) * sizeof(llama_token));
    need(batch->token, "out of memory");
    int32_t count = llama_tokenize(vocab, text, (int32_t)length, batch->token + batch->n_tokens,
                                   room, batch->n_tokens == 0, is_template);
    need(count >= 0, "cannot tokenise the prompt");
    batch->n_tokens += count;
}

static llama_batch chat_prompt(const struct llama_model *model, const char *question) {
    const struct llama_vocab *vocab = llama_model_get_vocab(model);
    const llama_chat_message turn = {.role = "user", .content = "\1"};
    char text[4096] = {0};
    llama_chat_apply_template(llama_model_chat_template(model, NULL), &turn, 1, true, text,
                              sizeof text - 1);
    const char *gap = strchr(text, '\1');
    need(gap, "llama.cpp does not know this model's chat template");

    llama_batch batch = llama_batch_get_one(NULL, 0);
    append(&batch, vocab, text, (size_t)(gap - text), true);
    append(&batch, vocab, question, strlen(question), false);
    append(&batch, vocab, gap + 1, strlen(gap + 1), true);
    return batch;
}

static void print_token(const struct llama_vocab *vocab, llama_token token) {
    char piece[1024];
    int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, false);
    need(length >= 0, "a token is too long to print");
    fwrite(piece, 1, (size_t)length, stdout);
    fflush(stdout);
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

    llama_batch prompt = chat_prompt(model, argv[3]);
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = (uint32_t)(prompt.n_tokens + max_tokens);
    struct llama_context *context = llama_init_from_model(model, parameters);
    need(context, "cannot make a context");

    // The budget guarantees that this ends.
    llama_token token;
    for (llama_batch batch = prompt;; batch = llama_batch_get_one(&token, 1)) {
        need(llama_decode(context, batch) == 0, "the model failed");
        token = llama_sampler_sample(chain, context, -1);
        if (llama_vocab_is_eog(vocab, token)) break;
        print_token(vocab, token);
    }
    putchar('\n');
    need(mw_llama_sampler_status(constraint) == MW_OK, mw_llama_sampler_error(constraint));

    free(prompt.token);
    llama_sampler_free(chain);
    llama_free(context);
    llama_model_free(model);
    mw_grammar_free(grammar);
    return 0;
}
