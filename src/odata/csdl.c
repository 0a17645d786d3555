#include "odata/csdl.h"

#include <string.h>

#include "base/text.h"

enum {
    SNIFF_BYTES = 1024
};

const char *sw_csdl_text(const xmlNode *node, const char *name)
{
    const char *text = sw_xml_attribute(node, NULL, name);
    return text ? text : "";
}

const char *sw_csdl_sap(const xmlNode *node, const char *name)
{
    return sw_xml_attribute(node, SW_SAP_NAMESPACE, name);
}

xmlNode *sw_csdl_find(const sw_csdl *csdl, const char *element, const char *qualified)
{
    const char *dot = qualified ? strrchr(qualified, '.') : NULL;
    if (!dot)
        return NULL;
    const xmlChar *written =
        BAD_CAST sw_arena_copy(csdl->scratch, qualified, (size_t)(dot - qualified));
    const xmlChar *meant = xmlHashLookup(csdl->aliases, written);
    return xmlHashLookup3(csdl->definitions, BAD_CAST element, meant ? meant : written,
                          BAD_CAST(dot + 1));
}

static void free_table(void *table)
{
    xmlHashFree(table, NULL);
}

static xmlHashTable *new_table(sw_arena *arena)
{
    xmlHashTable *table = xmlHashCreate(0);
    SW_ASSERT(table);
    sw_arena_defer(arena, free_table, table);
    return table;
}

static void add_alias(const sw_csdl *csdl, const xmlNode *node)
{
    const char *alias = sw_csdl_text(node, "Alias");
    if (*alias)
        xmlHashAddEntry(csdl->aliases, BAD_CAST alias, (void *)sw_csdl_text(node, "Namespace"));
}

static bool is_default(const xmlNode *container)
{
    return sw_text_equal(
        sw_xml_attribute(container, SW_METADATA_NAMESPACE, "IsDefaultEntityContainer"), "true");
}

static void add_schema(sw_csdl *csdl, const xmlNode *schema)
{
    static const char *const elements[] = {"EntityType", "ComplexType", "Association"};
    const char *space = sw_csdl_text(schema, "Namespace");
    add_alias(csdl, schema);
    for (xmlNode *node = sw_xml_child(schema, "Using"); node; node = sw_xml_next(node))
        add_alias(csdl, node);
    for (size_t i = 0; i < SW_COUNT(elements); i++)
        for (xmlNode *node = sw_xml_child(schema, elements[i]); node; node = sw_xml_next(node))
            xmlHashAddEntry3(csdl->definitions, BAD_CAST elements[i], BAD_CAST space,
                             BAD_CAST sw_csdl_text(node, "Name"), node);
    for (xmlNode *container = sw_xml_child(schema, "EntityContainer"); container;
         container = sw_xml_next(container))
        if (!csdl->container || (is_default(container) && !is_default(csdl->container)))
            csdl->container = container;
}

static sw_status parse_edmx(sw_arena *scratch, sw_slice xml, xmlNode **root, sw_error *err)
{
    const sw_status status = sw_xml_parse(scratch, xml, root, err);
    if (status == SW_OK && sw_xml_is(*root, "Edmx"))
        return SW_OK;

    const char *start = sw_arena_copy(scratch, xml.data, SW_MIN(xml.size, (size_t)SNIFF_BYTES));
    if (strcasestr(start, "<html") || strcasestr(start, "<!doctype html")) {
        sw_error_set(err, SW_FAILED, "the server sent an HTML page in place of $metadata");
        sw_error_hint(err, "this is usually a logon page or a proxy's page: check the URL, and "
                           "that the service accepts this kind of logon");
        return SW_FAILED;
    }
    if (status == SW_OK)
        return sw_fail(err, SW_FAILED, "$metadata is not an OData model: its root element is <%s>",
                       (const char *)(*root)->name);
    sw_error_wrap(err, "reading $metadata");
    return status;
}

sw_status sw_csdl_parse(sw_arena *scratch, sw_slice xml, sw_csdl *out, sw_error *err)
{
    xmlNode *root = NULL;
    SW_TRY(parse_edmx(scratch, xml, &root, err));
    if (sw_text_starts_with(sw_csdl_text(root, "Version"), "4.")) {
        sw_error_set(err, SW_INVALID, "this is an OData V4 service, and only V2 is supported");
        sw_error_hint(err, "use a V2 service: their paths begin with /sap/opu/odata/");
        return SW_INVALID;
    }
    *out = (sw_csdl){scratch, new_table(scratch), new_table(scratch), NULL};
    for (xmlNode *schema = sw_xml_child(sw_xml_child(root, "DataServices"), "Schema"); schema;
         schema = sw_xml_next(schema))
        add_schema(out, schema);
    if (!out->container)
        return sw_fail(err, SW_FAILED, "$metadata has no entity container");
    return SW_OK;
}
