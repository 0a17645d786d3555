/* What SAP tells about a user's subscription to an entity set. None of it changes anything. */
#pragma once

#include "odata/client.h"
#include "odata/model.h"

typedef struct sw_subscription {
    sw_client *client;
    const char *service; /* Its path. */
    const sw_model *model;
    const sw_entity_set *set;
} sw_subscription;

typedef struct sw_delta_link {
    const char *token;   /* Quoted, as in a link. */
    const char *created; /* Text that sorts by time. */
    bool initial;
} sw_delta_link;

typedef struct sw_delta_links {
    bool known; /* Not every service, nor every user, can list them. */
    SW_LIST(sw_delta_link) list;
} sw_delta_links;

SW_NODISCARD sw_status sw_subscription_links(const sw_subscription *subscription, sw_arena *arena,
                                             sw_delta_links *out, sw_error *err);

typedef enum sw_subscribed {
    SW_SUBSCRIBED_UNKNOWN,
    SW_SUBSCRIBED,
    SW_NOT_SUBSCRIBED,
} sw_subscribed;

SW_NODISCARD sw_status sw_subscription_state(const sw_subscription *subscription,
                                             sw_subscribed *out, sw_error *err);

/* NULL if absent. */
const sw_delta_link *sw_delta_links_find(const sw_delta_links *links, const char *token);

/* Whether SAP has already served a delta after `token`. */
bool sw_delta_links_follow(const sw_delta_links *links, const char *token);

/* Whether `token` is listed, and an initial load after it. */
bool sw_delta_links_displace(const sw_delta_links *links, const char *token);

/* What is known about a request that ended without a delta link. */
typedef struct sw_token_evidence {
    const char *base;      /* The token that it started from; NULL for an initial load. */
    const char *skiptoken; /* Of one of its pages, or NULL. */
    sw_delta_links before; /* Listed just before it, and just after. */
    sw_delta_links after;
} sw_token_evidence;

/* The token that provably ends that request, or NULL. Another might follow rows that were never
 * read. */
const char *sw_token_recover(const sw_token_evidence *evidence);

/* Whether an initial load that is not the request's own has been made since the request began. */
bool sw_token_is_usurped(const sw_token_evidence *evidence);
