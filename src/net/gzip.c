#include "net/gzip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum {
    OUTPUT_BYTES = 256 * 1024
};

struct sw_gzip {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool in_body;
    uint8_t output[OUTPUT_BYTES];
};

/* The header is read apart: isal_inflate loses its place in one that arrives in pieces. */
static void start_member(sw_gzip *gzip)
{
    isal_inflate_reset(&gzip->state);
    isal_gzip_header_init(&gzip->header);
    gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    gzip->in_body = false;
}

/* Negative for damage. */
static int inflate_some(sw_gzip *gzip)
{
    if (gzip->in_body)
        return isal_inflate(&gzip->state);
    const int result = isal_read_gzip_header(&gzip->state, &gzip->header);
    gzip->in_body = result == ISAL_DECOMP_OK;
    return result;
}

sw_gzip *sw_gzip_new(void)
{
    sw_gzip *gzip = sw_alloc(sizeof *gzip);
    isal_inflate_init(&gzip->state);
    start_member(gzip);
    return gzip;
}

void sw_gzip_free(sw_gzip *gzip)
{
    free(gzip);
}

sw_status sw_gzip_feed(sw_gzip *gzip, sw_slice bytes, sw_body_reader read, void *context,
                       sw_error *err)
{
    struct inflate_state *state = &gzip->state;
    state->next_in = (uint8_t *)bytes.data;
    state->avail_in = (uint32_t)bytes.size;
    bool filled_output = false;
    while (state->avail_in > 0 || (filled_output && !sw_gzip_is_complete(gzip))) {
        /* A gzip stream may be several members, one after another. */
        if (sw_gzip_is_complete(gzip))
            start_member(gzip);
        state->next_out = gzip->output;
        state->avail_out = OUTPUT_BYTES;
        if (inflate_some(gzip) < 0)
            return sw_fail(err, SW_TRANSIENT, "the compressed response is damaged");
        filled_output = state->avail_out == 0;
        const sw_slice inflated = {(const char *)gzip->output, OUTPUT_BYTES - state->avail_out};
        if (inflated.size)
            SW_TRY(read(context, inflated, err));
    }
    return SW_OK;
}

bool sw_gzip_is_complete(const sw_gzip *gzip)
{
    return gzip->state.block_state == ISAL_BLOCK_FINISH;
}
