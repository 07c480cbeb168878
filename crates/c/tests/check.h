// Assertions for the C tests, which hold in optimised builds too.

#include <maskwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #condition,         \
                    mw_last_error());                                                              \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define OK(call) CHECK((call) == MW_OK)

// The call returns `status`, and its message holds `words`.
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(mw_last_error(), words))

// The same for a call that returns a handle or a value.
#define GIVES_NOTHING(call, status, words)                                                         \
    CHECK(!(call) && mw_last_status() == (status) && strstr(mw_last_error(), words))

// The two arguments for a text that ends with NUL.
#define TEXT(text) text, MW_NUL_TERMINATED
