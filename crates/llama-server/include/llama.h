// The part of llama.cpp's binary interface that maskwright-llama.c uses, so that one build serves
// many releases of llama.cpp and needs none of them.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int32_t llama_token;
struct llama_vocab;

enum llama_vocab_type { LLAMA_VOCAB_TYPE_NONE = 0 };

enum llama_token_attr {
    LLAMA_TOKEN_ATTR_UNKNOWN = 1,
    LLAMA_TOKEN_ATTR_UNUSED = 2,
    LLAMA_TOKEN_ATTR_CONTROL = 8,
    LLAMA_TOKEN_ATTR_USER_DEFINED = 16,
};

typedef struct {
    struct {
        llama_token id;
        float logit, p;
    } *data;
    size_t size;
    int64_t selected;
    bool sorted;
} llama_token_data_array;

struct llama_sampler {
    struct llama_sampler_i *iface;
    void *ctx;
};

struct llama_sampler_i {
    const char *(*name)(const struct llama_sampler *);
    void (*accept)(struct llama_sampler *, llama_token);
    void (*apply)(struct llama_sampler *, llama_token_data_array *);
    void (*reset)(struct llama_sampler *);
    struct llama_sampler *(*clone)(const struct llama_sampler *);
    void (*free)(struct llama_sampler *);
    // Releases add optional callbacks at the end, and find these null.
    void (*later_callbacks[32])(void);
};

// The programs that llama-server starts inherit the preloaded library, and may lack libllama.
#define WEAK __attribute__((weak))

WEAK enum llama_vocab_type llama_vocab_type(const struct llama_vocab *);
WEAK int32_t llama_vocab_n_tokens(const struct llama_vocab *);
WEAK enum llama_token_attr llama_vocab_get_attr(const struct llama_vocab *, llama_token);
WEAK bool llama_vocab_is_eog(const struct llama_vocab *, llama_token);
WEAK int32_t llama_token_to_piece(const struct llama_vocab *, llama_token, char *piece, int32_t room,
                                  int32_t spaces_to_strip, bool with_controls);
WEAK int32_t llama_detokenize(const struct llama_vocab *, const llama_token *, int32_t count,
                              char *text, int32_t room, bool without_ends, bool with_controls);
WEAK struct llama_sampler *llama_sampler_init(struct llama_sampler_i *, void *context);
