#include "fixture.h"
#include "iceberg/document.h"

static sw_table_layout nested_layout(void)
{
    sw_type map = TYPE(SW_MAP);
    add_column(&map.children, "key", TYPE(SW_INT));
    add_column(&map.children, "value", TYPE(SW_INT));
    sw_type item = TYPE(SW_STRUCT);
    add_column(&item.children, "n", TYPE(SW_INT));
    item.children.items[0].doc = "Stückzahl";
    sw_type list = TYPE(SW_ARRAY);
    add_column(&list.children, "element", item);

    sw_table_layout layout = orders_layout();
    add_column(&layout.columns, "items", list);
    add_column(&layout.columns, "tags", map);
    SW_PUSH(&arena, &layout.partitions, (sw_partition_request){"AT", "day"});
    return layout;
}

static sw_field *child(const sw_field *field, size_t index)
{
    return &field->type.children.items[index];
}

static void a_new_table_has_ids_a_key_and_a_spec(SW_UNUSED void **state)
{
    const sw_table_layout layout = nested_layout();
    assert_ok(sw_catalog_commit(catalog, orders, new_table(layout), &err));
    const sw_metadata *table = load_orders();
    const sw_field *columns = table->columns.items;
    assert_int_equal(table->columns.count, 7);
    for (size_t i = 0; i < 7; i++) {
        assert_int_equal(columns[i].id, i + 1);
        assert_int_equal(columns[i].required, i == 0);
        assert_true(sw_type_equal(&columns[i].type, &layout.columns.items[i].type));
    }
    assert_int_equal(child(child(&columns[5], 0), 0)->id, 9);
    assert_string_equal(child(child(&columns[5], 0), 0)->doc, "Stückzahl");
    assert_true(child(&columns[6], 0)->required);
    assert_string_equal(table->key.items[0], "id");
    assert_true(json_equal(
        sw_metadata_spec_json(table, 0),
        json_of("[{'name': 'at_day', 'transform': 'day', 'source-id': 4, 'field-id': 1000}]")));
    assert_int_equal(table->spec->fields.items[0].result.kind, SW_DATE);
    assert_null(table->current);
}

static void partition_names_avoid_each_other_and_the_columns(SW_UNUSED void **state)
{
    sw_table_layout layout = orders_layout();
    add_column(&layout.columns, "id_bucket", TYPE(SW_INT));
    SW_PUSH(&arena, &layout.partitions, (sw_partition_request){"id", "bucket[2]"});
    SW_PUSH(&arena, &layout.partitions, (sw_partition_request){"id", "bucket[3]"});
    const sw_partition_field *fields = new_table(layout)->spec->fields.items;
    assert_string_equal(fields[0].name, "id_bucket_");
    assert_string_equal(fields[1].name, "id_bucket__");
}

static void illegal_layouts_are_refused(SW_UNUSED void **state)
{
    sw_metadata *table = NULL;
    const char *keys[][2] = {
        {"weight", "FLOAT"}, {"tags", "MAP"}, {"none", "not exist"}, {"ID", "twice"}};
    for (size_t i = 0; i < SW_COUNT(keys); i++) {
        sw_table_layout layout = nested_layout();
        SW_PUSH(&arena, &layout.key, keys[i][0]);
        assert_fails(sw_metadata_new(&arena, &layout, &table, &err), SW_INVALID, keys[i][1]);
    }
    const char *partitions[][3] = {
        {"none", "day", "not exist"},      {"name", "day", "VARCHAR"},
        {"at", "month", "both"},           {"id", "bucket[0]", "bucket[0]"},
        {"id", "bucket", "not supported"}, {"id", "bucket[4294967297]", "not supported"},
        {"id", "zorder", "zorder"},        {"weight", "bucket[2]", "FLOAT"},
        {"tags", "identity", "MAP"},
    };
    for (size_t i = 0; i < SW_COUNT(partitions); i++) {
        sw_table_layout layout = nested_layout();
        SW_PUSH(&arena, &layout.partitions,
                (sw_partition_request){partitions[i][0], partitions[i][1]});
        assert_fails(sw_metadata_new(&arena, &layout, &table, &err), SW_INVALID, partitions[i][2]);
    }
    const char *names[][2] = {{"NAME", "two columns"}, {"", "no name"}, {"\xff", "UTF-8"}};
    for (size_t i = 0; i < SW_COUNT(names); i++) {
        sw_table_layout layout = nested_layout();
        add_column(&layout.columns, names[i][0], TYPE(SW_INT));
        assert_fails(sw_metadata_new(&arena, &layout, &table, &err), SW_INVALID, names[i][1]);
    }
}

static void columns_are_added_widened_and_dropped(SW_UNUSED void **state)
{
    sw_metadata *table = new_table(nested_layout());
    sw_fields columns = sw_fields_copy(&arena, &table->columns);
    assert_ok(sw_metadata_set_columns(table, &columns, &err));
    assert_int_equal(table->schema_id, 0);

    columns.items[0].type = TYPE(SW_LONG);
    columns.items[1].doc = "Name";
    columns.items[2].type = DECIMAL(20, 2);
    columns.items[4].type = TYPE(SW_DOUBLE);
    add_column(&child(&columns.items[5], 0)->type.children, "unit", TYPE(SW_STRING));
    columns.items[6] = (sw_field){.name = "more", .type = columns.items[6].type, .required = true};
    assert_ok(sw_metadata_set_columns(table, &columns, &err));

    const sw_field *now = table->columns.items;
    assert_int_equal(table->schema_id, 1);
    assert_int_equal(now[0].type.kind, SW_LONG);
    assert_string_equal(now[1].doc, "Name");
    assert_int_equal(child(child(&now[5], 0), 1)->id, 12);
    assert_int_equal(now[6].id, 13);
    assert_false(now[6].required);
    assert_int_equal(child(&now[6], 1)->id, 15);
    assert_string_equal(table->key.items[0], "id");

    /* The ids of dropped columns are never used again. */
    columns = sw_fields_copy(&arena, &table->columns);
    columns.count--;
    assert_ok(sw_metadata_set_columns(table, &columns, &err));
    add_column(&columns, "more", TYPE(SW_INT));
    assert_ok(sw_metadata_set_columns(table, &columns, &err));
    assert_int_equal(table->columns.items[6].id, 16);
}

#define assert_refused(change, cause)                                                    \
    do {                                                                                 \
        sw_fields columns = sw_fields_copy(&arena, &table->columns);                     \
        sw_field *c = columns.items;                                                     \
        (change);                                                                        \
        assert_fails(sw_metadata_set_columns(table, &columns, &err), SW_INVALID, cause); \
    } while (0)

static void other_changes_are_refused_and_change_nothing(SW_UNUSED void **state)
{
    sw_metadata *table = new_table(nested_layout());
    const char *before = sw_arena_json_text(&arena, table->json);
    assert_refused(c[0].type = TYPE(SW_STRING), "from INTEGER to VARCHAR");
    assert_refused(c[2].type = DECIMAL(8, 2), "DECIMAL(8,2)");
    assert_refused(c[2].type = DECIMAL(20, 3), "DECIMAL(20,3)");
    assert_refused(c[1].required = true, "become required");
    assert_refused(c[0].required = false, "become optional");
    assert_refused(c[1].name = "title", "renamed");
    assert_refused(c[1].id = 9, "unknown id");
    assert_refused(c[0].id = 0, "key column id");
    assert_refused(c[3].id = 0, "partition column at");
    assert_refused(c[1] = ((sw_field){.name = "at_day"}), "name of a partition");
    assert_refused(child(&c[5], 0)->id = 0, "unknown id");
    assert_refused(child(child(&c[5], 0), 0)->type = TYPE(SW_DATE), "in column items");
    assert_refused(child(&c[6], 0)->type = TYPE(SW_LONG), "map's keys");
    assert_string_equal(sw_arena_json_text(&arena, table->json), before);
}

static sw_status parse_with(const char *members, sw_metadata **out)
{
    json_t *json = new_table(orders_layout())->json;
    json_object_update(json, json_of(members));
    return sw_metadata_parse(&arena, json, out, &err);
}

#define SCHEMA(type) \
    "{'schemas': [{'schema-id': 0, 'fields': [{'id': 1, 'name': 'c', 'type': '" type "'}]}]}"

static void what_cannot_be_honoured_is_refused_by_name(SW_UNUSED void **state)
{
    const char *cases[][2] = {
        {"{'format-version': 1}", "version 1"},
        {"{'format-version': 3}", "version 3"},
        {SCHEMA("fixed[4]"), "fixed[4]"},
        {SCHEMA("timestamp_ns"), "timestamp_ns"},
        {SCHEMA("decimal(39,0)"), "decimal(39,0)"},
        {"{'partition-specs': [{'spec-id': 0, 'fields': [{'field-id': 1000, 'source-id': 1, "
         "'name': 'p', 'transform': 'zorder'}]}]}",
         "zorder"},
        {"{'current-schema-id': 7}", "current schema"},
        {"{'default-spec-id': 7}", "partition spec"},
        {"{'current-snapshot-id': 7}", "current snapshot"},
        {"{'snapshots': {}}", "snapshots"},
        {"{'snapshots': [{'snapshot-id': 1, 'sequence-number': 1, 'manifest-list': 'x'}]}",
         "last sequence number"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        sw_metadata *table = NULL;
        assert_int_not_equal(parse_with(cases[i][0], &table), SW_OK);
        assert_contains(err.message, cases[i][1]);
    }
}

static void an_old_spec_may_name_a_dropped_column(SW_UNUSED void **state)
{
    sw_metadata *table = NULL;
    assert_ok(parse_with(
        "{'current-snapshot-id': -1, 'properties': null, 'current-schema-id': 1, 'schemas': ["
        "{'schema-id': 0, 'fields': [{'id': 1, 'name': 'a', 'type': 'decimal(5,1)'}]},"
        "{'schema-id': 1, 'fields': [{'id': 2, 'name': 'b', 'type': 'int'}]}],"
        "'partition-specs': [{'spec-id': 0, 'fields': []}, {'spec-id': 4, 'fields': ["
        "{'field-id': 1000, 'source-id': 1, 'name': 'a', 'transform': 'identity'}]}]}",
        &table));
    assert_int_equal(sw_metadata_spec(table, 4)->fields.items[0].result.precision, 5);
    assert_null(table->current);
    sw_metadata_set_property(table, "k", "v");
    assert_string_equal(sw_metadata_property(table, "k"), "v");
}

static void a_replaced_property_stays_readable(SW_UNUSED void **state)
{
    sw_metadata *table = new_table(orders_layout());
    sw_metadata_set_property(table, "k", "old");
    const char *old = sw_metadata_property(table, "k");
    sw_metadata_set_property(table, "k", NULL);
    assert_null(sw_metadata_property(table, "k"));
    assert_string_equal(old, "old");

    sw_metadata_set_property(table, "k", "\xff");
    assert_fails(sw_catalog_commit(catalog, orders, table, &err), SW_INVALID, "UTF-8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_new_table_has_ids_a_key_and_a_spec),
        TEST(partition_names_avoid_each_other_and_the_columns),
        TEST(illegal_layouts_are_refused),
        TEST(columns_are_added_widened_and_dropped),
        TEST(other_changes_are_refused_and_change_nothing),
        TEST(what_cannot_be_honoured_is_refused_by_name),
        TEST(an_old_spec_may_name_a_dropped_column),
        TEST(a_replaced_property_stays_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
