// Our sampler beside llama.cpp's chain, on what `maskwright-bench sampler-inputs` writes to stdin.

#define _POSIX_C_SOURCE 200809L

#include <llama.h>
#include <maskwright.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TOKENS = 128256, WORDS = TOKENS / 32, CONTEXT = 1000, ROUNDS = 9, ROUND_MICROS = 20000 };
static const float TEMPERATURE = 0.8f, TOP_P = 0.9f, REPETITION = 1.1f, PENALTY = 0.1f;

static struct {
    float rows[2][TOKENS];
    uint32_t masks[2][WORDS];
    uint32_t context[CONTEXT];
} inputs;

struct contest {
    const float *logits;
    const uint32_t *mask;
    mw_sampler *ours;
    struct llama_sampler *chain;
    // The chain gets its logits already masked, so its time leaves that step out.
    float masked[TOKENS];
    llama_token_data storage[TOKENS];
    llama_token_data_array candidates;
};

static void check(mw_status status) {
    if (status == MW_OK) return;
    fprintf(stderr, "error: %s\n", mw_last_error());
    exit(1);
}

static mw_sampler *our_sampler(int top_k) {
    mw_sampler_options *options = mw_sampler_options_new();
    check(mw_sampler_options_set_repetition_penalty(options, REPETITION));
    check(mw_sampler_options_set_frequency_penalty(options, PENALTY));
    check(mw_sampler_options_set_presence_penalty(options, PENALTY));
    check(mw_sampler_options_set_top_k(options, (size_t)top_k));
    check(mw_sampler_options_set_temperature(options, TEMPERATURE));
    check(mw_sampler_options_set_top_p(options, TOP_P));
    check(mw_sampler_options_set_seed(options, 0));
    mw_sampler *sampler = mw_sampler_new(options, NULL, 0);
    mw_sampler_options_free(options);
    for (int i = 0; i < CONTEXT; i++) check(mw_sampler_accept(sampler, inputs.context[i]));
    return sampler;
}

static struct llama_sampler *their_chain(int top_k) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    // llama.h has no version of its own. Newer ones ask for the size of the vocabulary.
    struct llama_sampler *penalties = llama_sampler_init_penalties(
#if LLAMA_SESSION_VERSION >= 11
        TOKENS,
#endif
        CONTEXT, REPETITION, PENALTY, PENALTY);
    llama_sampler_chain_add(chain, penalties);
    llama_sampler_chain_add(chain, llama_sampler_init_top_k(top_k));
    llama_sampler_chain_add(chain, llama_sampler_init_temp(TEMPERATURE));
    llama_sampler_chain_add(chain, llama_sampler_init_top_p(TOP_P, 1));
    llama_sampler_chain_add(chain, llama_sampler_init_dist(0));
    for (int i = 0; i < CONTEXT; i++) llama_sampler_accept(chain, (llama_token)inputs.context[i]);
    return chain;
}

static void draw_ours(struct contest *contest) {
    uint32_t token;
    check(mw_sampler_sample(contest->ours, contest->logits, TOKENS, contest->mask, WORDS, &token));
}

// It lists the candidates anew, as llama_sampler_sample has to at every step.
static void draw_theirs(struct contest *contest) {
    for (llama_token id = 0; id < TOKENS; id++) {
        contest->storage[id] = (llama_token_data){id, contest->masked[id], 0};
    }
    contest->candidates = (llama_token_data_array){contest->storage, TOKENS, -1, false};
    llama_sampler_apply(contest->chain, &contest->candidates);
}

static double now_micros(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median of several rounds' means.
static double micros_a_call(void (*draw)(struct contest *), struct contest *contest) {
    double means[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_micros(), elapsed, calls = 0;
        do {
            draw(contest);
            calls++;
        } while ((elapsed = now_micros() - start) < ROUND_MICROS);
        means[round] = elapsed / calls;
    }
    qsort(means, ROUNDS, sizeof *means, ascending);
    return means[ROUNDS / 2];
}

// The total variation between the two distributions, which shows that both do the same job.
static double distance(const struct contest *contest) {
    static float gaps[TOKENS];
    check(mw_sampler_probabilities(contest->ours, contest->logits, TOKENS, contest->mask, WORDS, gaps));
    for (size_t i = 0; i < contest->candidates.size; i++) {
        gaps[contest->candidates.data[i].id] -= contest->candidates.data[i].p;
    }
    double sum = 0;
    for (int id = 0; id < TOKENS; id++) sum += fabsf(gaps[id]);
    return sum / 2;
}

static void compare(int row, int mask, int top_k) {
    static struct contest contest;
    contest.logits = inputs.rows[row];
    contest.mask = inputs.masks[mask];
    contest.ours = our_sampler(top_k);
    contest.chain = their_chain(top_k);
    memcpy(contest.masked, contest.logits, sizeof contest.masked);
    check(mw_apply_mask(contest.masked, TOKENS, contest.mask, WORDS));

    double ours = micros_a_call(draw_ours, &contest), theirs = micros_a_call(draw_theirs, &contest);
    printf("%-10s %-7s %5d %10.1f %10.1f %8.1f %9.5f\n", row ? "flat" : "realistic",
           mask ? "sparse" : "dense", top_k, ours, theirs, theirs / ours, distance(&contest));
    mw_sampler_free(contest.ours);
    llama_sampler_free(contest.chain);
}

int main(void) {
    if (fread(&inputs, sizeof inputs, 1, stdin) != 1 || getchar() != EOF) {
        fputs("error: stdin is not the output of `maskwright-bench sampler-inputs`\n", stderr);
        return 1;
    }
    printf("%d logits, penalties over %d tokens, temperature %g, top-p %g; times in µs\n\n", TOKENS,
           CONTEXT, TEMPERATURE, TOP_P);
    puts("logits     mask    top-k       ours  llama.cpp   × ours  distance");
    for (int top_k = 0; top_k <= 40; top_k += 40) {
        for (int row = 0; row < 2; row++) {
            for (int mask = 0; mask < 2; mask++) compare(row, mask, top_k);
        }
    }
    return 0;
}
