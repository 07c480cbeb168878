// Our llama.cpp sampler beside llama.cpp's own grammar sampler, on one GBNF grammar and some of its
// texts. Each starts cold, and the times are the thread's CPU time for a text.
//
//     llama-grammar-benchmark MODEL.gguf GRAMMAR.gbnf TEXT_FILE...

#define _POSIX_C_SOURCE 200809L

#include <maskwright-llama.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_BYTES = 1 << 20 };

static const struct llama_vocab *vocab;
static llama_token_data *candidates;

static void need(bool succeeded, const char *message) {
    if (succeeded) return;
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

static void log_errors(enum ggml_log_level level, const char *text, void *context) {
    (void)context;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static size_t read_file(const char *path, char *text) {
    FILE *file = fopen(path, "rb");
    need(file, "cannot open a file");
    size_t length = fread(text, 1, MOST_BYTES - 1, file);
    need(feof(file), "a file is too long");
    fclose(file);
    text[length] = 0;
    return length;
}

static double now_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

// In a chain, the sampler masks every candidate. llama.cpp's programs first give it only the drawn
// token, and all of them if that is refused. Without a sampler, this only lists the candidates.
static double follow(struct llama_sampler *sampler, const llama_token *tokens, int32_t count,
                     bool masks_all) {
    double start = now_micros();
    for (int32_t at = 0; at < count; at++) {
        llama_token first = masks_all ? 0 : tokens[at];
        int32_t size = masks_all ? llama_vocab_n_tokens(vocab) : 1;
        for (int32_t i = 0; i < size; i++) candidates[i] = (llama_token_data){first + i, 0, 0};
        if (!sampler) continue;
        llama_sampler_apply(sampler, &(llama_token_data_array){candidates, (size_t)size, -1, false});
        need(candidates[tokens[at] - first].logit != -INFINITY, "the grammar refuses a text");
        llama_sampler_accept(sampler, tokens[at]);
    }
    return now_micros() - start;
}

int main(int argc, char **argv) {
    static char gbnf[MOST_BYTES], text[MOST_BYTES];
    static llama_token tokens[MOST_BYTES];
    need(argc > 3, "the arguments are MODEL.gguf GRAMMAR.gbnf TEXT_FILE...");
    llama_log_set(log_errors, NULL);
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(argv[1], parameters);
    need(model, "cannot load the model");
    vocab = llama_model_get_vocab(model);
    candidates = calloc((size_t)llama_vocab_n_tokens(vocab), sizeof *candidates);
    mw_vocabulary *vocabulary = mw_llama_vocabulary(vocab);
    need(candidates && vocabulary, "cannot make the vocabulary");
    size_t gbnf_length = read_file(argv[2], gbnf);

    printf("%s, in µs a token\n%-16s %10s %10s %8s\n", argv[2], "", "ours", "llama.cpp", "× ours");
    for (int masks_all = 1; masks_all >= 0; masks_all--) {
        mw_grammar *grammar = mw_grammar_from_gbnf(gbnf, gbnf_length, NULL);
        mw_compiled *compiled = grammar ? mw_compile(grammar, vocabulary) : NULL;
        need(compiled, mw_last_error());
        double ours = 0, theirs = 0, steps = 0;
        for (int file = 3; file < argc; file++) {
            int32_t length = (int32_t)read_file(argv[file], text);
            int32_t count = llama_tokenize(vocab, text, length, tokens, MOST_BYTES, false, false);
            struct llama_sampler *our_sampler = mw_llama_sampler_new(compiled, NULL);
            struct llama_sampler *their_sampler = llama_sampler_init_grammar(vocab, gbnf, "root");
            need(count >= 0 && our_sampler && their_sampler, "cannot start a text");
            double listing = masks_all ? follow(NULL, tokens, count, true) : 0;
            ours += follow(our_sampler, tokens, count, masks_all) - listing;
            theirs += follow(their_sampler, tokens, count, masks_all) - listing;
            steps += count;
            llama_sampler_free(our_sampler);
            llama_sampler_free(their_sampler);
        }
        printf("%-16s %10.2f %10.2f %8.1f\n", masks_all ? "all candidates" : "the drawn token",
               ours / steps, theirs / steps, theirs / ours);
        mw_compiled_free(compiled);
        mw_grammar_free(grammar);
    }
    mw_vocabulary_free(vocabulary);
    llama_model_free(model);
    free(candidates);
    return 0;
}
