#include <stdlib.h>

#include "check.h"
#include "store/store.h"

static sw_arena arena;
static sw_error err;
static sw_store *store;
static char *root;

static const char *at(const char *name)
{
    return sw_arena_printf(&arena, "file://%s/%s", root, name);
}

static int set_up(SW_UNUSED void **state)
{
    store = sw_store_local();
    root = mkdtemp(sw_arena_text(&arena, "/tmp/sapwood-store-XXXXXX"));
    return !root;
}

static int tear_down(SW_UNUSED void **state)
{
    const sw_status status = sw_store_remove(store, root, &err);
    sw_arena_release(&arena);
    return status != SW_OK;
}

static void objects_are_never_replaced(SW_UNUSED void **state)
{
    SW_AUTO(sw_buf) read = {0};
    assert_int_equal(sw_store_read(store, at("a/b/c"), &read, &err), SW_NOT_FOUND);
    assert_ok(sw_store_create(store, at("a/b/c"), (sw_slice){"x\0y", 3}, &err));
    assert_int_equal(sw_store_create(store, at("a/b/c"), sw_slice_of("z"), &err), SW_CONFLICT);
    assert_ok(sw_store_read(store, at("a/b/c"), &read, &err));
    assert_int_equal(read.size, 3);
    assert_memory_equal(read.data, "x\0y", 3);
}

static void local_uris_have_three_spellings_and_no_escapes(SW_UNUSED void **state)
{
    const char *path = sw_arena_printf(&arena, "%s/a %%20#?", root);
    const char *spellings[] = {at("a %20#?"), sw_arena_printf(&arena, "file:%s", path), path};
    assert_ok(sw_store_create(store, path, sw_slice_of("x"), &err));
    SW_AUTO(sw_buf) read = {0};
    for (size_t i = 0; i < SW_COUNT(spellings); i++) {
        assert_ok(sw_store_read(store, spellings[i], &read, &err));
        assert_string_equal(sw_store_engine_path(store, &arena, spellings[i]), path);
    }
    assert_string_equal(sw_buf_text(&read), "xxx");
    assert_string_equal(sw_store_uri(store, &arena, path), spellings[0]);

    const char *others[] = {"s3://bucket/key", "relative", "file://host/path", ""};
    for (size_t i = 0; i < SW_COUNT(others); i++)
        assert_int_equal(sw_store_read(store, others[i], &read, &err), SW_INVALID);
}

static void folders_are_listed_and_removed_at_any_depth(SW_UNUSED void **state)
{
    const char *names[] = {"t/a", "t/b/c/d", "t2/e"};
    for (size_t i = 0; i < SW_COUNT(names); i++)
        assert_ok(sw_store_create(store, at(names[i]), sw_slice_of(""), &err));
    assert_ok(sw_store_make_folder(store, at("t/empty"), &err));
    sw_strings found = {0};
    assert_ok(sw_store_list(store, at("missing"), &arena, &found, &err));
    assert_ok(sw_store_list(store, at("t/"), &arena, &found, &err));
    assert_int_equal(found.count, 2);
    assert_string_equal(found.items[0], at("t/a"));
    assert_string_equal(found.items[1], at("t/b/c/d"));

    assert_ok(sw_store_remove(store, at("t"), &err));
    assert_ok(sw_store_remove(store, at("t"), &err));
    found.count = 0;
    assert_ok(sw_store_list(store, root, &arena, &found, &err));
    assert_int_equal(found.count, 1);
    assert_string_equal(found.items[0], at("t2/e"));
}

static void sync_needs_an_object_below_the_folder(SW_UNUSED void **state)
{
    assert_ok(sw_store_create(store, at("data/p=1/f"), sw_slice_of("x"), &err));
    assert_ok(sw_store_sync(store, at("data"), at("data/p=1/f"), &err));
    assert_ok(sw_store_sync(store, at("data/"), at("data/p=1/f"), &err));
    assert_int_equal(sw_store_sync(store, at("dat"), at("data/p=1/f"), &err), SW_FAILED);
    assert_int_equal(sw_store_sync(store, at("data"), at("data/none"), &err), SW_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(objects_are_never_replaced, set_up, tear_down),
        cmocka_unit_test_setup_teardown(local_uris_have_three_spellings_and_no_escapes, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(folders_are_listed_and_removed_at_any_depth, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(sync_needs_an_object_below_the_folder, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
