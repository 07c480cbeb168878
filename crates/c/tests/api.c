// The C API, from C. Its argument is the folder that scripts/setup fills with vocabularies.

#include <math.h>
#include <pthread.h>

#include "check.h"

// After the 256 bytes.
enum { EOS = 256, MARK, UNUSED, AB, SPACE_A, SIZE, WORDS = (SIZE + 31) / 32 };

static mw_vocabulary *vocabulary;

static mw_vocabulary *small_vocabulary(void) {
    char bytes[256];
    const char *tokens[SIZE] = {[EOS] = "<eos>", "<mark>", "", "ab", " a"};
    size_t lengths[SIZE];
    const uint8_t kinds[SIZE] = {[MARK] = MW_TOKEN_CONTROL, [UNUSED] = MW_TOKEN_UNUSED};
    for (int id = 0; id < 256; id++) bytes[id] = (char)id, tokens[id] = &bytes[id];
    for (int id = 0; id < SIZE; id++) lengths[id] = id < 256 ? 1 : strlen(tokens[id]);
    return mw_vocabulary_from_tokens(tokens, lengths, kinds, SIZE, &(uint32_t){EOS}, 1);
}

static bool has(const uint32_t *mask, uint32_t token) { return mask[token / 32] >> token % 32 & 1; }

static bool allows(mw_matcher *matcher, uint32_t token) {
    uint32_t mask[WORDS];
    OK(mw_matcher_fill_mask(matcher, mask, WORDS));
    return has(mask, token);
}

static bool takes(mw_matcher *matcher, const char *text) {
    OK(mw_matcher_reset(matcher));
    for (; *text; text++) {
        bool allowed = allows(matcher, (unsigned char)*text);
        CHECK(mw_matcher_accept(matcher, (unsigned char)*text) == (allowed ? MW_OK : MW_REFUSED));
        if (!allowed) return false;
    }
    return allows(matcher, EOS);
}

// Frees the grammar, so every matcher here outlives what it was made from.
static mw_matcher *matcher_for(mw_grammar *grammar, const mw_matcher_options *options) {
    CHECK(grammar);
    mw_compiled *compiled = mw_compile(grammar, vocabulary);
    CHECK(compiled);
    mw_matcher *matcher = mw_matcher_new(compiled, options);
    mw_grammar_free(grammar);
    mw_compiled_free(compiled);
    return matcher;
}

static bool tells_apart(mw_grammar *grammar, const char *valid, const char *invalid) {
    mw_matcher *matcher = matcher_for(grammar, NULL);
    bool right = takes(matcher, valid) && !takes(matcher, invalid);
    mw_matcher_free(matcher);
    return right;
}

static mw_grammar *regex(const char *text) { return mw_grammar_from_regex(TEXT(text), NULL); }

static void vocabularies(const char *folder) {
    const char *bytes;
    size_t length, count;
    uint32_t ids[2];
    CHECK(mw_vocabulary_size(vocabulary) == SIZE && mw_vocabulary_mask_words(vocabulary) == WORDS);
    OK(mw_vocabulary_text(vocabulary, AB, &bytes, &length));
    CHECK(length == 2 && !memcmp(bytes, "ab", 2));
    CHECK(mw_vocabulary_text(vocabulary, MARK, &bytes, &length) == MW_OK && length == 0);
    FAILS(mw_vocabulary_text(vocabulary, SIZE, &bytes, &length), MW_ERROR_ARGUMENT, "token 261");
    FAILS(mw_vocabulary_eos_ids(vocabulary, NULL, 0, &count), MW_ERROR_ARGUMENT, "capacity is 0");
    CHECK(count == 1 && mw_vocabulary_eos_ids(vocabulary, ids, 2, &count) == MW_OK && *ids == EOS);

    char path[4096];
    snprintf(path, sizeof path, "%s/mistral.json", folder);
    const uint32_t eos = 2;
    mw_vocabulary *other = mw_vocabulary_from_file(path, &eos, 1);
    CHECK(mw_vocabulary_size(other) == 32000 && mw_vocabulary_drops_leading_space(other));
    mw_vocabulary_free(other);
    const char *names[] = {"<end>", NULL};
    other = mw_vocabulary_from_tiktoken(TEXT("YQ== 0\r\nYWI= 1\r\n"), names, &eos, 1, &eos, 1);
    CHECK(mw_vocabulary_size(other) == 3);
    mw_vocabulary_free(other);
    const char *json = "{\"decoder\": {\"type\": \"ByteLevel\"}, \"model\": {\"type\": \"BPE\","
                       "\"vocab\": {\"a\": 0, \"b\": 1, \"<end>\": 2}, \"merges\": []}}";
    other = mw_vocabulary_from_tokenizer_json(TEXT(json), &eos, 1);
    CHECK(mw_vocabulary_size(other) == 3);
    mw_vocabulary_free(other);

    GIVES_NOTHING(mw_vocabulary_from_file("absent.json", &eos, 1), MW_ERROR_VOCABULARY, "absent");
    GIVES_NOTHING(mw_vocabulary_from_tokens(names, NULL, NULL, 1, &eos, 1), MW_ERROR_VOCABULARY,
                  "id 2 is past");
    GIVES_NOTHING(mw_vocabulary_from_tokens(names, NULL, NULL, 2, &eos, 1), MW_ERROR_ARGUMENT,
                  "tokens[1] is null");
    GIVES_NOTHING(mw_vocabulary_from_tokens(names, NULL, &(uint8_t){9}, 1, &eos, 1),
                  MW_ERROR_ARGUMENT, "MW_TOKEN_");
}

static void grammar_kinds(void) {
    CHECK(tells_apart(mw_grammar_from_json_schema(TEXT("{\"maximum\": 7}"), NULL), "7", "8"));
    CHECK(tells_apart(mw_grammar_from_regex("a+b+", 2, NULL), "aa", "aab"));
    CHECK(tells_apart(mw_grammar_from_gbnf(TEXT("root ::= \"(\" root? \")\""), NULL), "(())", "("));
    CHECK(tells_apart(mw_grammar_from_lark(TEXT("start: \"a\"+ \"b\""), NULL), "aab", "b"));
    CHECK(tells_apart(mw_grammar_from_choices((const char *[]){"a.", "b"}, NULL, 2, NULL), "a.", "ab"));
    const char *tag = "{\"type\": \"structural_tag\","
                      "\"format\": {\"type\": \"const_string\", \"value\": \"hi\"}}";
    CHECK(tells_apart(mw_grammar_from_structural_tag(TEXT(tag), NULL), "hi", "ho"));

    size_t start;
    mw_quotes *years = mw_quotes_new(TEXT("Built in 1889."), "\\d{4}", NULL);
    CHECK(tells_apart(mw_grammar_from_quotes(years), "1889", "1900"));
    CHECK(mw_quotes_locate(years, TEXT("1889"), &start) == MW_OK && start == 9);
    mw_grammar_options *options = mw_grammar_options_new();
    OK(mw_grammar_options_add_quote_format(options, "year", years));
    CHECK(tells_apart(mw_grammar_from_json_schema(TEXT("{\"format\": \"year\"}"), options),
                      "\"1889\"", "\"1900\""));
    mw_grammar_options_free(options);
    mw_quotes_free(years);
}

static void tool_calls(void) {
    const char *call = "<tool_call>\n{\"name\": \"ping\", \"arguments\": {}}\n</tool_call>";
    mw_tool_format *format = mw_tool_format_named("hermes");
    mw_tools *tools = mw_tools_new(TEXT("[{\"type\": \"function\", \"function\": {\"name\": \"ping\"}}]"));
    OK(mw_tools_set_choice(tools, MW_TOOL_CHOICE_REQUIRED));
    CHECK(tells_apart(mw_grammar_from_tools(tools, format, NULL), call, "hello"));
    OK(mw_tools_set_choice_json(tools, TEXT("{\"type\": \"none\"}")));
    CHECK(tells_apart(mw_grammar_from_tools(tools, format, NULL), "hello", call));
    OK(mw_tools_set_choice_json(tools, TEXT("{\"type\": \"tool\", \"name\": \"ping\"}")));
    CHECK(tells_apart(mw_grammar_from_tools(tools, format, NULL), call, "hello"));
    OK(mw_tools_set_choice(tools, MW_TOOL_CHOICE_NONE));
    CHECK(tells_apart(mw_grammar_from_tools(tools, format, NULL), "hello", call));
    OK(mw_tools_set_reasoning(tools, MW_REASONING_REQUIRED));
    OK(mw_tools_set_response_schema(tools, TEXT("{\"const\": 1}")));
    CHECK(tells_apart(mw_grammar_from_tools(tools, format, NULL), "<think>so</think>\n\n1", "1"));
    OK(mw_tools_set_named_choice(tools, "pong"));
    CHECK(!mw_grammar_from_tools(tools, format, NULL) && strstr(mw_last_error(), "pong"));
    FAILS(mw_tools_set_choice(tools, 9), MW_ERROR_ARGUMENT, "MW_TOOL_CHOICE_");
    GIVES_NOTHING(mw_tool_format_named("other"), MW_ERROR_ARGUMENT, "hermes");
    mw_tools_free(tools);
    mw_tool_format_free(format);
}

static void combinators(void) {
    mw_grammar *dot = mw_grammar_literal(TEXT(".")), *digits = regex("\\d+"), *two = regex("..");
    const mw_grammar *both[] = {dot, digits, NULL};
    CHECK(tells_apart(mw_grammar_sequence(both, 2), ".5", "5"));
    CHECK(tells_apart(mw_grammar_choice(both, 2), "5", ".5"));
    CHECK(tells_apart(mw_grammar_repeat(dot, 2, UINT64_MAX), ".....", "."));
    CHECK(tells_apart(mw_grammar_repeat(dot, 0, 2), "..", "..."));
    CHECK(tells_apart(mw_grammar_intersection(digits, two), "12", "123"));
    CHECK(tells_apart(mw_grammar_complement(digits), "1a", "12"));
    CHECK(tells_apart(mw_grammar_text_until(TEXT("!")), "hi!", "hi!!"));
    CHECK(tells_apart(mw_grammar_triggered((const char *[]){"#"}, NULL, both, 1), "a#.b", "a#b"));
    GIVES_NOTHING(mw_grammar_sequence(both, 3), MW_ERROR_ARGUMENT, "grammars[2] is null");
    mw_matcher *matcher = matcher_for(mw_grammar_control_token("<mark>"), NULL);
    CHECK(allows(matcher, MARK) && !allows(matcher, '<'));
    mw_matcher_free(matcher);
    mw_grammar_free(dot), mw_grammar_free(digits), mw_grammar_free(two);
}

static void grammar_options(void) {
    mw_grammar_options *options = mw_grammar_options_new();
#define SCHEMA(text) mw_grammar_from_json_schema(TEXT(text), options)
    const char *pair = "{\"properties\": {\"a\": true, \"b\": true}}";
    CHECK(tells_apart(SCHEMA(pair), "{\"a\": 1,\"c\":1}", "{\"b\":1,\"a\":1}"));
    OK(mw_grammar_options_set_key_order(options, MW_KEY_ORDER_ANY));
    OK(mw_grammar_options_set_closed_objects(options, true));
    CHECK(tells_apart(SCHEMA(pair), "{\"b\":1,\"a\":1}", "{\"c\":1}"));
    OK(mw_grammar_options_set_separators(options, ", ", ": "));
    CHECK(tells_apart(SCHEMA("true"), "[1, 2]", "[1,2]"));
    OK(mw_grammar_options_set_max_whitespace(options, 0));
    CHECK(tells_apart(SCHEMA("true"), "[1,2]", "[1, 2]"));
    OK(mw_grammar_options_set_nullable(options, true));
    CHECK(tells_apart(SCHEMA("{\"type\": \"string\", \"nullable\": true}"), "null", "1"));
    OK(mw_grammar_options_set_longest_match(options, false));
    const char *words = "start: /a+/ /a+/\n%ignore \" \"";
    CHECK(tells_apart(mw_grammar_from_lark(TEXT(words), options), "aa", "a"));
    OK(mw_grammar_options_set_escaped_constants(options, true));
    CHECK(tells_apart(SCHEMA("{\"const\": \"é\"}"), "\"\\u00e9\"", "\"e\""));
    OK(mw_grammar_options_set_plain_ascii(options, true));
    CHECK(tells_apart(SCHEMA("{\"pattern\": \"2\"}"), "\"2\"", "\"\\u0032\""));
    OK(mw_grammar_options_set_lenient(options, true));
    CHECK(tells_apart(SCHEMA("{\"type\": \"int\"}"), "1", "true"));
    OK(mw_grammar_options_add_format(options, "code", TEXT("x+")));
    OK(mw_grammar_options_add_document(options, "urn:code", TEXT("{\"format\": \"code\"}")));
    CHECK(tells_apart(SCHEMA("{\"$ref\": \"urn:code\"}"), "\"xx\"", "\"y\""));
    OK(mw_grammar_options_set_regex_dialect(options, MW_REGEX_DIALECT_PYTHON));
    OK(mw_grammar_options_add_format(options, "tag", TEXT("\\<a")));
    CHECK(tells_apart(SCHEMA("{\"format\": \"tag\"}"), "\"<a\"", "\"a\""));
    FAILS(mw_grammar_options_set_regex_dialect(options, 9), MW_ERROR_ARGUMENT, "MW_REGEX_DIALECT_");
    FAILS(mw_grammar_options_set_key_order(options, 9), MW_ERROR_ARGUMENT, "MW_KEY_ORDER_");

    char lines[512];
    size_t count;
    mw_grammar *odd = SCHEMA("{\"type\": \"string\", \"format\": \"colour\"}");
    FAILS(mw_grammar_warnings(odd, lines, 4, &count), MW_ERROR_ARGUMENT, "capacity is 4");
    OK(mw_grammar_warnings(odd, lines, count, &count));
    CHECK(strstr(lines, "colour") && strlen(lines) + 1 == count);
    mw_grammar_free(odd);

    mw_limits *limits = mw_limits_new();
    FAILS(mw_limits_set(limits, "depth", 1), MW_ERROR_ARGUMENT, "depth");
    OK(mw_limits_set(limits, "grammar_bytes", 8));
    OK(mw_grammar_options_set_limits(options, limits));
    GIVES_NOTHING(SCHEMA(pair), MW_ERROR_LIMIT, "grammar_bytes is 8");
    CHECK(!strcmp(mw_last_error_limit(), "grammar_bytes"));
    mw_limits_free(limits);
    mw_grammar_options_free(options);
}

static void bad_input(void) {
    GIVES_NOTHING(regex("a("), MW_ERROR_INVALID, "line 1, column 2");
    CHECK(!strcmp(mw_last_error_place(), "line 1, column 2"));
    GIVES_NOTHING(mw_grammar_from_json_schema(TEXT("false"), NULL), MW_ERROR_UNSATISFIABLE, "value");
    GIVES_NOTHING(regex("a\xff"), MW_ERROR_ARGUMENT, "regex is not UTF-8 at byte 1");
    GIVES_NOTHING(regex(NULL), MW_ERROR_ARGUMENT, "regex is null");
    GIVES_NOTHING(mw_grammar_from_regex("a", SIZE_MAX - 1, NULL), MW_ERROR_ARGUMENT, "length");
    GIVES_NOTHING(mw_compile(NULL, vocabulary), MW_ERROR_ARGUMENT, "grammar is null");
    GIVES_NOTHING(mw_vocabulary_size(NULL), MW_ERROR_ARGUMENT, "vocabulary is null");
    FAILS(mw_matcher_accept(NULL, 0), MW_ERROR_ARGUMENT, "matcher is null");
    mw_matcher_free(NULL);

    uint32_t mask[WORDS];
    mw_matcher *matcher = matcher_for(regex("a"), NULL);
    FAILS(mw_matcher_fill_mask(matcher, NULL, WORDS), MW_ERROR_ARGUMENT, "mask is null");
    FAILS(mw_matcher_fill_mask(matcher, mask, WORDS - 1), MW_ERROR_ARGUMENT, "needs 9");
    FAILS(mw_matcher_accept(matcher, 'b'), MW_REFUSED, "token 98 is not allowed");
    FAILS(mw_matcher_accept(matcher, UINT32_MAX), MW_ERROR_ARGUMENT, "past the 261 tokens");
    FAILS(mw_matcher_rollback(matcher, 1), MW_ERROR_ARGUMENT, "0 were accepted");
    FAILS(mw_matcher_forced_tokens(matcher, mask, WORDS, NULL), MW_ERROR_ARGUMENT, "count is null");
    CHECK(takes(matcher, "a"));
    mw_matcher_free(matcher);
}

static size_t byte_by_byte(void *calls, const char *text, size_t length, uint32_t *tokens,
                           size_t capacity) {
    CHECK(capacity >= length);
    ++*(int *)calls;
    for (size_t i = 0; i < length; i++) tokens[i] = (unsigned char)text[i];
    return length;
}

static void steps_and_lookahead(void) {
    char bytes[8];
    size_t count;
    uint32_t tokens[8], masks[4][WORDS];
    mw_matcher *matcher = matcher_for(regex("ab=[xy]"), NULL);
    FAILS(mw_matcher_forced_bytes(matcher, bytes, 2, &count), MW_ERROR_ARGUMENT, "3 are needed");
    CHECK(mw_matcher_forced_bytes(matcher, bytes, count, &count) == MW_OK && !memcmp(bytes, "ab=", 3));
    OK(mw_matcher_forced_tokens(matcher, tokens, 8, &count));
    CHECK(count == 2 && tokens[0] == AB && tokens[1] == '=');
    static int calls;
    OK(mw_vocabulary_set_encoder(vocabulary, byte_by_byte, &calls));
    CHECK(mw_matcher_forced_tokens(matcher, tokens, 8, &count) == MW_OK && count == 3 && calls > 0);

    const uint32_t draft[] = {AB, '=', UINT32_MAX};
    CHECK(mw_matcher_count_allowed(matcher, draft, 3, &count) == MW_OK && count == 2);
    OK(mw_matcher_fill_draft_masks(matcher, draft, 3, *masks, 4 * WORDS, &count));
    CHECK(count == 2 && has(masks[1], '=') && has(masks[2], 'x') && !has(masks[3], EOS));
    FAILS(mw_matcher_fill_draft_masks(matcher, draft, 3, *masks, 3 * WORDS, &count),
          MW_ERROR_ARGUMENT, "4 masks");
    bool allowed[3];
    OK(mw_matcher_fill_tree_masks(matcher, (uint32_t[]){AB, 'z', '='}, (int32_t[]){-1, 0, 0}, 3,
                                  *masks, 4 * WORDS, allowed));
    CHECK(allowed[0] && !allowed[1] && allowed[2] && has(masks[3], 'y'));

    CHECK(!mw_matcher_is_complete(matcher) && takes(matcher, "ab=x"));
    mw_matcher *fork = mw_matcher_fork(matcher);
    OK(mw_matcher_accept(matcher, EOS));
    CHECK(mw_matcher_is_finished(matcher) && mw_matcher_accepted_tokens(matcher) == 5);
    CHECK(mw_matcher_is_complete(fork) && !mw_matcher_is_finished(fork));
    CHECK(mw_matcher_rollback(fork, 1) == MW_OK && allows(fork, 'y') && !allows(matcher, 'y'));
    mw_matcher_free(fork), mw_matcher_free(matcher);
}

static void request_options(void) {
    mw_ban_list *list = mw_ban_list_new();
    OK(mw_ban_list_add_string(list, TEXT("NO")));
    OK(mw_ban_list_add_regex(list, TEXT("x+y")));
    OK(mw_ban_list_add_tokens(list, &(uint32_t){AB}, 1));
    OK(mw_ban_list_set_ignore_case(list, true));
    mw_bans *bans = mw_bans_new(list, vocabulary);
    mw_matcher_options *options = mw_matcher_options_new();
    OK(mw_matcher_options_set_max_tokens(options, 4));
    OK(mw_matcher_options_set_stop_tokens(options, &(uint32_t){'q'}, 1));
    OK(mw_matcher_options_set_bans(options, bans));
    OK(mw_matcher_options_set_drop_leading_space(options, true));
    mw_bans_free(bans), mw_ban_list_free(list);

    mw_matcher *matcher = matcher_for(regex("[a-z]+"), options);
    CHECK(matcher && allows(matcher, SPACE_A) && !allows(matcher, AB) && !allows(matcher, 'q'));
    CHECK(!takes(matcher, "no") && !takes(matcher, "xxy") && !takes(matcher, "abcd"));
    CHECK(takes(matcher, "abc") && mw_matcher_accept(matcher, 'q') == MW_OK);
    CHECK(mw_matcher_is_finished(matcher) && mw_matcher_budget_shaped(matcher));
    mw_matcher_free(matcher);
    GIVES_NOTHING(matcher_for(regex("z{6}"), options), MW_ERROR_BUDGET, "max_tokens is 4");
    CHECK(mw_last_error_needed_tokens() == 7);
    mw_matcher_options_free(options);
}

static void repetition(void) {
    mw_matcher_options *options = mw_matcher_options_new();
    OK(mw_matcher_options_set_end_repetition(options, true));
    mw_grammar *string = mw_grammar_from_json_schema(TEXT("{\"type\": \"string\"}"), NULL);
    mw_matcher *matcher = matcher_for(string, options);
    OK(mw_matcher_accept(matcher, '"'));
    for (int i = 0; i < 100 && allows(matcher, 'z'); i++) OK(mw_matcher_accept(matcher, 'z'));
    CHECK(!allows(matcher, 'z') && mw_matcher_accept(matcher, '"') == MW_OK);
    CHECK(mw_matcher_repetition_ended(matcher));
    mw_matcher_free(matcher);
    mw_matcher_options_free(options);
}

static void sampling(void) {
    float logits[] = {9, 1, 1 + logf(3), NAN}, probabilities[4];
    uint32_t mask = 0xE, token;
    mw_sampler *sampler = mw_sampler_new(NULL, NULL, 0);
    OK(mw_sampler_probabilities(sampler, logits, 4, &mask, 1, probabilities));
    CHECK(probabilities[0] == 0 && fabsf(probabilities[2] - 0.75f) < 1e-4f && probabilities[3] == 0);
    FAILS(mw_sampler_sample(sampler, logits, 4, &(uint32_t){8}, 1, &token), MW_ERROR_NO_TOKEN, "left");
    FAILS(mw_sampler_sample(sampler, logits, 4, NULL, 1, &token), MW_ERROR_ARGUMENT, "mask is null");
    mw_sampler_free(sampler);

    mw_sampler_options *options = mw_sampler_options_new();
    OK(mw_sampler_options_set_top_p(options, 2));
    GIVES_NOTHING(mw_sampler_new(options, NULL, 0), MW_ERROR_ARGUMENT, "top_p");
    OK(mw_sampler_options_set_top_p(options, 1));
    OK(mw_sampler_options_set_temperature(options, 0));
    OK(mw_sampler_options_set_presence_penalty(options, 2));
    sampler = mw_sampler_new(options, NULL, 0);
    CHECK(mw_sampler_sample(sampler, logits, 4, NULL, 0, &token) == MW_OK && token == 0);
    OK(mw_sampler_accept(sampler, 2));
    mw_sampler *fork = mw_sampler_fork(sampler);
    OK(mw_sampler_rollback(sampler, 1));
    CHECK(mw_sampler_sample(sampler, logits, 4, &mask, 1, &token) == MW_OK && token == 2);
    CHECK(mw_sampler_sample(fork, logits, 4, &mask, 1, &token) == MW_OK && token == 1);
    mw_sampler_free(fork), mw_sampler_free(sampler), mw_sampler_options_free(options);

    CHECK(mw_apply_mask(logits, 4, &mask, 1) == MW_OK && logits[0] == -INFINITY && logits[1] == 1);
    FAILS(mw_apply_mask(logits, 4, NULL, 0), MW_ERROR_ARGUMENT, "mask is null");
}

static void try_a_compile(void *status) {
    mw_grammar *grammar = regex("[a-z]+");
    *(mw_status *)status = grammar ? MW_OK : mw_last_status();
    mw_grammar_free(grammar);
}

static void cancelling(void) {
    mw_status status;
    mw_cancellation *asked = mw_cancellation_new(), *late = mw_cancellation_with_timeout(0);
    CHECK(mw_cancellation_run(asked, try_a_compile, &status) == MW_OK && status == MW_OK);
    CHECK(mw_cancellation_cancel(asked) == MW_OK && mw_cancellation_is_cancelled(asked));
    OK(mw_cancellation_run(asked, try_a_compile, &status));
    FAILS(status, MW_ERROR_CANCELLED, "cancelled");
    OK(mw_cancellation_run(late, try_a_compile, &status));
    FAILS(status, MW_ERROR_CANCELLED, "deadline");
    FAILS(mw_cancellation_run(late, NULL, NULL), MW_ERROR_ARGUMENT, "work is null");
    mw_cancellation_free(asked), mw_cancellation_free(late);
}

static mw_parser *parser_for(mw_grammar *grammar) {
    mw_compiled *compiled = mw_compile(grammar, vocabulary);
    mw_parser *parser = mw_parser_new(compiled, NULL);
    CHECK(parser);
    mw_grammar_free(grammar), mw_compiled_free(compiled);
    return parser;
}

static bool is_text(mw_text text, const char *expected) {
    return text.start && text.length == strlen(expected) && !strcmp(text.start, expected);
}

static void parsing(void) {
    mw_parser *parser = parser_for(mw_grammar_from_json_schema(TEXT("{\"type\": \"object\"}"), NULL));
    CHECK(!mw_parser_value(parser).start);
    OK(mw_parser_feed(parser, (uint32_t[]){'{', '"', 'k', '"', ':', '"', AB}, 7));
    CHECK(mw_parser_event_count(parser) == 3);
    const mw_event *begin = mw_parser_event(parser, 1), *delta = mw_parser_event(parser, 2);
    CHECK(begin->kind == MW_EVENT_VALUE_BEGIN && is_text(begin->json, "\"k\":\""));
    CHECK(delta->kind == MW_EVENT_STRING_DELTA && delta->value_type == MW_VALUE_STRING);
    CHECK(is_text(delta->text, "ab") && is_text(mw_parser_event_pointer(parser, 2), "/k"));
    CHECK(delta->call == -1 && delta->bytes.end == 8 && delta->tokens.start == 6);
    GIVES_NOTHING(mw_parser_event(parser, 3), MW_ERROR_ARGUMENT, "3 events");
    CHECK(is_text(mw_parser_value(parser), "{\"k\":\"ab\"}"));

    mw_parser *fork = mw_parser_fork(parser);
    FAILS(mw_parser_feed_text(parser, TEXT("c\"]")), MW_REFUSED, "byte 10");
    CHECK(mw_last_error_offset() == 10 && mw_parser_event_count(parser) == 2);
    FAILS(mw_parser_finish(parser), MW_REFUSED, "to end");
    FAILS(mw_parser_rollback(fork, 8), MW_ERROR_ARGUMENT, "7");
    OK(mw_parser_rollback(fork, 6));
    OK(mw_parser_feed(fork, (uint32_t[]){'}', EOS}, 2));
    CHECK(mw_parser_is_finished(fork) && mw_parser_steps(fork) == 3);
    CHECK(strstr(mw_parser_message(fork).start, "\"content\":\"{}\""));
    mw_parser_free(parser), mw_parser_free(fork);

    parser = parser_for(regex("x(?<digits>[0-9]+)"));
    OK(mw_parser_feed_text(parser, TEXT("x42")));
    const mw_capture *captures;
    size_t count, length;
    OK(mw_parser_captures(parser, &captures, &count));
    CHECK(count == 1 && is_text(captures->name, "digits") && captures->bytes.end == 3);
    CHECK(mw_parser_text(parser, &length)[captures->bytes.start] == '4' && length == 3);
    FAILS(mw_parser_feed(NULL, NULL, 0), MW_ERROR_ARGUMENT, "parser is null");
    mw_parser_free(parser);
}

static void *serve(void *cache) {
    CHECK(mw_last_status() == MW_OK && !*mw_last_error());
    mw_compiled *compiled = mw_cache_compile(cache, MW_KIND_REGEX, TEXT("a+b"), NULL, vocabulary);
    OK(mw_compiled_precompute(compiled));
    mw_matcher *matcher = mw_matcher_new(compiled, NULL);
    CHECK(takes(matcher, "aab") && !takes(matcher, "b"));
    mw_matcher_free(matcher), mw_compiled_free(compiled);
    return NULL;
}

static void threads_share_a_cache_and_not_errors(void) {
    mw_cache *cache = mw_cache_new(1 << 20);
    GIVES_NOTHING(mw_cache_compile(cache, 9, TEXT(""), NULL, vocabulary), MW_ERROR_ARGUMENT, "MW_KIND_");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, serve, cache) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(strstr(mw_last_error(), "MW_KIND_"));
    mw_cache_free(cache);
}

static void drafting(void) {
    size_t count;
    uint32_t tokens[8];
    mw_drafter *drafter = mw_drafter_new();
    FAILS(mw_drafter_set_token_cost(drafter, NAN), MW_ERROR_ARGUMENT, "token_cost");
    FAILS(mw_drafter_set_max_tokens(drafter, 5000), MW_ERROR_ARGUMENT, "1024");
    CHECK(!mw_drafter_set_max_tokens(drafter, 4) && !mw_drafter_set_token_cost(drafter, 0));
    mw_matcher *matcher = matcher_for(regex("id=[a-z]+"), NULL);
    GIVES_NOTHING(mw_drafts_new(drafter, matcher, NULL, 1), MW_ERROR_ARGUMENT, "prompt is null");
    const uint32_t prompt[] = {'i', 'd', '=', 'x', 'y', 'z'};
    mw_drafts *drafts = mw_drafts_new(drafter, matcher, prompt, 6);
    mw_drafter_free(drafter);
    OK(mw_drafts_propose(drafts, matcher, 1, tokens, 8, &count));
    CHECK(count == 4 && !memcmp(tokens, prompt, 4 * sizeof *tokens));
    CHECK(mw_drafts_propose(drafts, matcher, 1, tokens, 2, &count) == MW_OK && count == 2);
    CHECK(mw_matcher_accepted_tokens(matcher) == 0 && takes(matcher, "id=q"));
    OK(mw_drafts_learn(drafts, matcher));
    FAILS(mw_drafts_learn(drafts, NULL), MW_ERROR_ARGUMENT, "matcher is null");
    mw_drafts_free(drafts), mw_matcher_free(matcher);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && (vocabulary = small_vocabulary()));
    vocabularies(argv[1]);
    grammar_kinds();
    tool_calls();
    combinators();
    grammar_options();
    bad_input();
    steps_and_lookahead();
    drafting();
    request_options();
    repetition();
    parsing();
    sampling();
    cancelling();
    threads_share_a_cache_and_not_errors();
    mw_vocabulary_free(vocabulary);
    printf("the C API of %s passed\n", mw_version());
    return 0;
}
