#include "sources/sap/connection.h"

#include <ctype.h>

#include "net/url.h"
#include "sources/sap/sap.h"

static const sw_option declared[] = {
    {"URL", SW_OPTION_TEXT, "The Gateway's scheme, host and port", .required = true},
    {"CLIENT", SW_OPTION_TEXT,
     .help = "The SAP client, such as '100'; otherwise the system's default"},
    {"LANGUAGE", SW_OPTION_TEXT,
     .help = "The logon language, such as 'EN', for labels and messages"},
    {"USER", SW_OPTION_TEXT, .help = "The user, for basic authentication"},
    {"PASSWORD", SW_OPTION_TEXT,
     .help = "Best given as env('NAME') or file('path'), which are read at each run"},
    {"CA_FILE", SW_OPTION_TEXT,
     .help = "A PEM file of the authorities to trust instead of the usual ones"},
    {"DISABLE_SSO", SW_OPTION_BOOLEAN, "Ask SAP not to redirect to a SAML logon",
     .fallback = "TRUE"},
    {"TIMEOUT", SW_OPTION_DURATION, "The longest that SAP may stay silent in a request",
     .fallback = "15 MINUTES"},
    {"MAX_RETRIES", SW_OPTION_INTEGER, "How often a request is repeated after a passing failure",
     .fallback = "5", .maximum = 100},
    {"RETRY_DELAY", SW_OPTION_DURATION, "The first pause before that; it doubles up to a minute",
     .fallback = "1 SECOND"},
    {"COMMENT", SW_OPTION_TEXT, .help = "A note for people"},
    {0},
};

/* A stray control character cannot be seen, and sending it would count towards locking the user. */
static sw_status read_text(sw_options options, const char *name, sw_arena *arena, const char **out,
                           sw_error *err)
{
    SW_TRY(sw_options_text(options, name, arena, out, err));
    for (const char *at = *out; at && *at; at++) {
        if (*at == '\r') {
            sw_error_set(err, SW_INVALID, "%s holds a carriage return", name);
            return sw_error_hint(err, "if it comes from a file with Windows line ends, such as "
                                      ".env, save that with Unix ones");
        }
        if (iscntrl((unsigned char)*at))
            return sw_fail(err, SW_INVALID,
                           "%s holds a control character, such as a tab or a line break", name);
    }
    return SW_OK;
}

static sw_status resolve_origin(sw_options options, sw_arena *arena, const char **out,
                                sw_error *err)
{
    const char *url = NULL;
    SW_TRY(read_text(options, "URL", arena, &url, err));
    return sw_url_origin(arena, url, out, err);
}

sw_status sw_sap_gateway_address(sw_options options, sw_arena *arena, sw_gateway *out,
                                 sw_error *err)
{
    SW_TRY(resolve_origin(options, arena, &out->origin, err));
    SW_TRY(read_text(options, "CLIENT", arena, &out->client, err));
    return read_text(options, "USER", arena, &out->user, err);
}

sw_status sw_sap_gateway(sw_options options, sw_arena *arena, sw_gateway *out, sw_error *err)
{
    *out = (sw_gateway){.disable_sso = sw_options_boolean(options, "DISABLE_SSO"),
                        .timeout_ms = sw_options_duration_ms(options, "TIMEOUT"),
                        .max_retries = (int)sw_options_integer(options, "MAX_RETRIES"),
                        .retry_delay_ms = sw_options_duration_ms(options, "RETRY_DELAY")};
    SW_TRY(sw_sap_gateway_address(options, arena, out, err));
    SW_TRY(read_text(options, "LANGUAGE", arena, &out->language, err));
    SW_TRY(read_text(options, "PASSWORD", arena, &out->password, err));
    SW_TRY(read_text(options, "CA_FILE", arena, &out->ca_file, err));
    /* Sending it would only count towards locking the user. */
    if (out->password && !*out->password)
        return sw_fail(err, SW_INVALID, "PASSWORD is empty");
    return SW_OK;
}

static void check(sw_options options, sw_diagnostics *found)
{
    const char *origin = NULL;
    sw_error err;
    const sw_value_kind kind = sw_settings_find(options.given, "URL")->value.kind;
    if (kind != SW_VALUE_ENV && kind != SW_VALUE_FILE &&
        resolve_origin(options, found->arena, &origin, &err) != SW_OK) {
        sw_diagnose(found, SW_ERROR, sw_options_span(options, "URL"), "%s", err.message);
        sw_diagnostics_hint(
            found, "%s",
            *err.hint
                ? err.hint
                : "a service's path belongs in ENTITY_NAME, and the logon in USER and PASSWORD");
    }
    const bool has_user = sw_options_has(options, "USER");
    if (has_user != sw_options_has(options, "PASSWORD"))
        sw_diagnose(found, SW_ERROR, sw_options_span(options, has_user ? "USER" : "PASSWORD"),
                    "USER and PASSWORD go together");
}

const sw_connection_kind sw_sap_connection = {.name = "SAP", .options = declared, .check = check};
