/* Which listed token ends a request that had no delta link. */
#include "check.h"

#include "base/text.h"
#include "sources/sap/subscription.h"

/* A letter stands for a token. Later letters are newer, and capitals are initial loads. */
typedef struct example {
    const char *what;
    const char *before; /* NULL where SAP withheld the list. */
    const char *after;
    char base;
    char named; /* By a skiptoken. */
    char expected;
} example;

static const example examples[] = {
    {"the first load", "", "A", .expected = 'A'},
    {"a repeated load", "Ab", "AbC", .expected = 'C'},
    {"a load that made no token", "A", "A", .expected = 0},
    {"two loads at once", "", "AB", .expected = 0},
    {"a delta's token is no load's", "A", "Ab", .expected = 0},
    {"no list from before", NULL, "A", .expected = 0},
    {"a named load among others", NULL, "ABC", .named = 'B', .expected = 'B'},
    {"a named load that was displaced", "", "B", .named = 'A'},
    {"a delta", "A", "Ab", .base = 'A', .expected = 'b'},
    {"the newest first", "bA", "cbA", .base = 'b', .expected = 'c'},
    {"a replay", "Abc", "Abc", .base = 'b', .expected = 'c'},
    {"a replay of either of two", "Abc", "Abc", .base = 'A'},
    {"a replay while another reader goes on", "Ab", "Abc", .base = 'A'},
    {"a named replay", "Abc", "Abc", .base = 'A', .named = 'b', .expected = 'b'},
    {"a named delta whose base is gone", "A", "b", .base = 'A', .named = 'b', .expected = 'b'},
    {"a skiptoken that names the base", "Ab", "Abc", .base = 'b', .named = 'b'},
    {"a load's token is no delta's", "A", "AB", .base = 'A'},
    {"a delta of another subscription", "A", "Bc", .base = 'A'},
    {"a clock that was put back", "C", "Cb", .base = 'C', .expected = 'b'},
    {"only the base is new", "", "b", .base = 'b'},
};

static const char *name_of(sw_arena *arena, char letter)
{
    return sw_arena_printf(arena, "D20260101120000_%06d000", letter & 0x1f);
}

static const char *token_of(sw_arena *arena, char letter)
{
    return letter ? sw_arena_printf(arena, "'%s'", name_of(arena, letter)) : NULL;
}

static sw_delta_links links_of(sw_arena *arena, const char *letters)
{
    sw_delta_links links = {.known = letters != NULL};
    for (; letters && *letters; letters++)
        SW_PUSH(arena, &links.list,
                (sw_delta_link){token_of(arena, *letters), "2026-01-01 12:00:00", *letters < 'a'});
    return links;
}

static void only_a_proven_token_is_recovered(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    for (const example *each = examples; each < examples + SW_COUNT(examples); each++) {
        const char *skiptoken = sw_arena_printf(&arena, "%s_01", name_of(&arena, each->named));
        const char *found = sw_token_recover(
            &(sw_token_evidence){token_of(&arena, each->base), each->named ? skiptoken : NULL,
                                 links_of(&arena, each->before), links_of(&arena, each->after)});
        if (!sw_text_equal(found, token_of(&arena, each->expected)))
            fail_msg("%s: got %s", each->what, found ? found : "none");
    }
}

static void a_skiptoken_names_a_whole_token_or_none(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_token_evidence evidence = {.before = links_of(&arena, ""), .after = links_of(&arena, "A")};
    evidence.skiptoken = "'D20260101120000_000001000_01'";
    assert_non_null(sw_token_recover(&evidence));
    evidence.skiptoken = "D20260101120000_0000010009_01";
    assert_null(sw_token_recover(&evidence));
    evidence.skiptoken = "50000";
    assert_non_null(sw_token_recover(&evidence));
}

static void time_orders_tokens_before_their_names_do(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    const sw_delta_links links = links_of(&arena, "Ab");
    assert_true(sw_delta_links_follow(&links, token_of(&arena, 'A')));
    assert_false(sw_delta_links_displace(&links, token_of(&arena, 'b')));
    links.list.items[0].created = "2026-01-01 12:00:01";
    assert_false(sw_delta_links_follow(&links, token_of(&arena, 'A')));
    assert_true(sw_delta_links_displace(&links, token_of(&arena, 'b')));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_proven_token_is_recovered),
        cmocka_unit_test(a_skiptoken_names_a_whole_token_or_none),
        cmocka_unit_test(time_orders_tokens_before_their_names_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
