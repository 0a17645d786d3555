#pragma once

#include "base/options.h"
#include "odata/client.h"

/* Reads an SAP connection's options, with the variables and files that they name. */
SW_NODISCARD sw_status sw_sap_gateway(sw_options options, sw_arena *arena, sw_gateway *out,
                                      sw_error *err);

/* Only who logs on where: the origin, the client and the user. */
SW_NODISCARD sw_status sw_sap_gateway_address(sw_options options, sw_arena *arena, sw_gateway *out,
                                              sw_error *err);
