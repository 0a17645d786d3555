#include "odata/model.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "odata/csdl.h"

enum {
    /* ABAP's packed numbers have at most this many decimal places. */
    DEFAULT_SCALE = 14,
    MAX_LISTED_NAMES = 8,
};

static const struct {
    const char *name;
    sw_kind kind;
} primitives[] = {
    [SW_EDM_STRING] = {"Edm.String", SW_STRING},
    [SW_EDM_BOOLEAN] = {"Edm.Boolean", SW_BOOLEAN},
    [SW_EDM_BYTE] = {"Edm.Byte", SW_INT},
    [SW_EDM_SBYTE] = {"Edm.SByte", SW_INT},
    [SW_EDM_INT16] = {"Edm.Int16", SW_INT},
    [SW_EDM_INT32] = {"Edm.Int32", SW_INT},
    [SW_EDM_INT64] = {"Edm.Int64", SW_LONG},
    [SW_EDM_DECIMAL] = {"Edm.Decimal", SW_DECIMAL},
    [SW_EDM_SINGLE] = {"Edm.Single", SW_FLOAT},
    [SW_EDM_DOUBLE] = {"Edm.Double", SW_DOUBLE},
    [SW_EDM_GUID] = {"Edm.Guid", SW_UUID},
    [SW_EDM_BINARY] = {"Edm.Binary", SW_BINARY},
    [SW_EDM_DATETIME] = {"Edm.DateTime", SW_TIMESTAMP},
    [SW_EDM_DATETIMEOFFSET] = {"Edm.DateTimeOffset", SW_TIMESTAMPTZ},
    [SW_EDM_TIME] = {"Edm.Time", SW_TIME},
    [SW_EDM_UNSUPPORTED] = {NULL, SW_STRING},
};

/* -1 for anything but a count, such as "Max". */
static int64_t count_of(const char *text)
{
    if (!text || !*text || text[strspn(text, "0123456789")])
        return -1;
    return strtoll(text, NULL, 10);
}

static bool sap_is(const xmlNode *node, const char *name, const char *value)
{
    return sw_text_equal_fold(sw_csdl_sap(node, name), value);
}

static const char *label_of(sw_arena *arena, const xmlNode *node)
{
    const char *label = sw_csdl_sap(node, "label");
    return label && *label ? sw_arena_text(arena, label) : NULL;
}

static sw_edm edm_of(const char *name)
{
    /* Gateway's own name for Edm.Single. */
    if (sw_text_equal(name, "Edm.Float"))
        return SW_EDM_SINGLE;
    for (int edm = 0; edm < SW_EDM_UNSUPPORTED; edm++)
        if (sw_text_equal(name, primitives[edm].name))
            return (sw_edm)edm;
    return SW_EDM_UNSUPPORTED;
}

/* Numbers that no fixed decimal holds are kept as text. */
static sw_type decimal_type(const xmlNode *node)
{
    const char *scale_text = sw_csdl_text(node, "Scale");
    int64_t precision = count_of(sw_csdl_text(node, "Precision"));
    int64_t scale = count_of(scale_text);
    if (sap_is(node, "variable-scale", "true") || (*scale_text && scale < 0) ||
        precision > SW_MAX_PRECISION || scale > SW_MAX_PRECISION)
        return (sw_type){.kind = SW_STRING};
    if (precision <= 0) {
        /* Zero for both is how a generator says nothing. */
        if (scale < 0 || (precision == 0 && scale == 0))
            scale = DEFAULT_SCALE;
        precision = SW_MAX_PRECISION;
    }
    return (sw_type){.kind = SW_DECIMAL,
                     .precision = (int)SW_MAX(precision, scale),
                     .scale = (int)SW_MAX(scale, 0)};
}

static sw_type type_of(const xmlNode *node, sw_edm edm)
{
    if (edm == SW_EDM_DECIMAL)
        return decimal_type(node);
    const bool date = edm == SW_EDM_DATETIME && sap_is(node, "display-format", "Date");
    return (sw_type){.kind = date ? SW_DATE : primitives[edm].kind};
}

static sw_filter_restriction restriction_of(const xmlNode *node)
{
    if (sap_is(node, "filter-restriction", "single-value"))
        return SW_FILTER_SINGLE_VALUE;
    if (sap_is(node, "filter-restriction", "multi-value"))
        return SW_FILTER_MULTI_VALUE;
    return sap_is(node, "filter-restriction", "interval") ? SW_FILTER_INTERVAL : SW_FILTER_FREELY;
}

static sw_property *read_property(sw_arena *arena, const xmlNode *node)
{
    const char *edm_name = sw_arena_text(arena, sw_csdl_text(node, "Type"));
    const sw_edm edm = edm_of(edm_name);
    const int64_t max_length = count_of(sw_csdl_text(node, "MaxLength"));
    const char *unit = sw_csdl_sap(node, "unit");
    sw_property *property = SW_NEW(arena, sw_property);
    *property = (sw_property){
        .name = sw_arena_text(arena, sw_csdl_text(node, "Name")),
        .edm_name = edm_name,
        .edm = edm,
        .type = type_of(node, edm),
        .label = label_of(arena, node),
        .max_length = max_length > 0 && max_length <= INT_MAX ? (int)max_length : 0,
        .measure = sap_is(node, "aggregation-role", "measure") || (unit && *unit),
        .filterable = !sap_is(node, "filterable", "false"),
        .required_in_filter = sap_is(node, "required-in-filter", "true"),
        .restriction = restriction_of(node),
    };
    return property;
}

/* An entity type, as far as it has been read. It fills in what a set takes from its type. */
typedef struct type_reader {
    const sw_csdl *csdl;
    sw_arena *arena;
    xmlHashTable *by_name;
    sw_entity_set *set;
} type_reader;

static sw_status add_property(const type_reader *reader, const xmlNode *node, sw_error *err)
{
    sw_entity_set *set = reader->set;
    sw_property *property = read_property(reader->arena, node);
    if (!*property->name)
        return sw_fail(err, SW_FAILED, "a property has no name");
    if (xmlHashAddEntry(reader->by_name, BAD_CAST property->name, property) != 0)
        return sw_fail(err, SW_FAILED, "property %s is defined twice", property->name);
    SW_PUSH(reader->arena, &set->properties, property);

    if (sap_is(node, "semantics", "change-mode") ||
        (!set->change_mode && sw_text_equal_fold(property->name, "ODQ_CHANGEMODE")))
        set->change_mode = property;
    if (sap_is(node, "semantics", "entity-counter") ||
        (!set->entity_counter && sw_text_equal_fold(property->name, "ODQ_ENTITYCNTR")))
        set->entity_counter = property;
    return SW_OK;
}

static sw_status add_key(const type_reader *reader, const xmlNode *type, sw_error *err)
{
    for (xmlNode *reference = sw_xml_child(sw_xml_child(type, "Key"), "PropertyRef"); reference;
         reference = sw_xml_next(reference)) {
        const char *name = sw_csdl_text(reference, "Name");
        sw_property *property = xmlHashLookup(reader->by_name, BAD_CAST name);
        if (!property)
            return sw_fail(err, SW_FAILED, "its key names %s, which is not a property", name);
        if (!property->key)
            SW_PUSH(reader->arena, &reader->set->key, property);
        property->key = true;
    }
    return SW_OK;
}

static sw_status add_type(const type_reader *reader, const char *name, int depth, sw_error *err)
{
    const xmlNode *type = sw_csdl_find(reader->csdl, "EntityType", name);
    if (!type)
        return sw_fail(err, SW_FAILED, "entity type '%s' is not defined", name);
    if (depth == SW_MAX_INHERITANCE)
        return sw_fail(err, SW_FAILED, "its base types form a circle, or are more than %d deep",
                       SW_MAX_INHERITANCE);
    const char *base = sw_csdl_text(type, "BaseType");
    if (*base)
        SW_TRY(add_type(reader, base, depth + 1, err));
    for (xmlNode *node = sw_xml_child(type, "Property"); node; node = sw_xml_next(node))
        SW_TRY(add_property(reader, node, err));
    if (!depth)
        reader->set->label = label_of(reader->arena, type);
    return add_key(reader, type, err);
}

/* Sets of one type share its properties, which the type's node remembers. */
static sw_status read_type(const sw_csdl *csdl, sw_arena *arena, const char *name,
                           sw_entity_set *out, sw_error *err)
{
    xmlNode *type = sw_csdl_find(csdl, "EntityType", name);
    if (type && type->_private) {
        *out = *(const sw_entity_set *)type->_private;
        return SW_OK;
    }
    const type_reader reader = {csdl, arena, xmlHashCreate(0),
                                SW_NEW(csdl->scratch, sw_entity_set)};
    SW_ASSERT(reader.by_name);
    const sw_status status = add_type(&reader, name, 0, err);
    xmlHashFree(reader.by_name, NULL);
    if (type)
        type->_private = reader.set;
    *out = *reader.set;
    return status;
}

sw_status sw_model_parse(sw_arena *arena, sw_slice xml, sw_model *out, sw_error *err)
{
    SW_AUTO(sw_arena) scratch = {0};
    sw_csdl csdl;
    *out = (sw_model){0};
    SW_TRY(sw_csdl_parse(&scratch, xml, &csdl, err));
    for (xmlNode *node = sw_xml_child(csdl.container, "EntitySet"); node;
         node = sw_xml_next(node)) {
        const char *name = sw_arena_text(arena, sw_csdl_text(node, "Name"));
        if (!*name)
            return sw_fail(err, SW_FAILED, "$metadata has an entity set without a name");
        sw_entity_set set;
        if (read_type(&csdl, arena, sw_csdl_text(node, "EntityType"), &set, err) != SW_OK)
            return sw_error_wrap(err, "entity set %s in $metadata", name);
        const char *label = label_of(arena, node);
        const int64_t max_page_size = count_of(sw_csdl_sap(node, "maxpagesize"));
        set.name = name;
        set.label = label ? label : set.label;
        set.requires_filter = sap_is(node, "requires-filter", "true");
        set.change_tracking = sap_is(node, "change-tracking", "true");
        set.max_page_size = SW_MAX(max_page_size, 0);
        SW_PUSH(arena, &out->sets, set);
    }
    sw_csdl_find_delta_helpers(&csdl, arena, out);
    return SW_OK;
}

/* The index of the exact spelling, else of the first that differs in case, else `count`. */
static size_t find_name(const sw_strings *names, const char *name)
{
    size_t found = names->count;
    for (size_t i = 0; i < names->count; i++) {
        if (sw_text_equal(names->items[i], name))
            return i;
        if (found == names->count && sw_text_equal_fold(names->items[i], name))
            found = i;
    }
    return found;
}

static sw_status suggest(sw_arena *arena, const sw_strings *names, const char *typed, sw_error *err)
{
    sw_nearest nearest = {.typed = typed};
    SW_EACH (name, names)
        sw_nearest_offer(&nearest, *name);
    sw_strings first = *names;
    first.count = SW_MIN(first.count, (size_t)MAX_LISTED_NAMES);
    if (nearest.best)
        sw_error_hint(err, "did you mean %s?", nearest.best);
    else if (first.count)
        sw_error_hint(err, "it has %s%s", sw_strings_join(arena, &first, ", "),
                      first.count < names->count ? " and more" : "");
    return SW_INVALID;
}

sw_status sw_model_find_set(const sw_model *model, const char *name, const sw_entity_set **out,
                            sw_error *err)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_strings names = {0};
    SW_EACH (set, &model->sets)
        SW_PUSH(&arena, &names, set->name);
    const size_t index = find_name(&names, name);
    if (index == names.count) {
        sw_error_set(err, SW_INVALID, "the service has no entity set %s", name);
        return suggest(&arena, &names, name, err);
    }
    *out = &model->sets.items[index];
    return SW_OK;
}

sw_status sw_entity_set_find(const sw_entity_set *set, const char *name, const sw_property **out,
                             sw_error *err)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_strings names = {0};
    SW_EACH (property, &set->properties)
        SW_PUSH(&arena, &names, (*property)->name);
    const size_t index = find_name(&names, name);
    if (index == names.count) {
        sw_error_set(err, SW_INVALID, "%s has no field %s", set->name, name);
        return suggest(&arena, &names, name, err);
    }
    *out = set->properties.items[index];
    return SW_OK;
}
