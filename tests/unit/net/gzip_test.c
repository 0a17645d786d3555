#include "check.h"

#include <isa-l/igzip_lib.h>

#include "net/gzip.h"

/* The inflater hands over this much at a time. */
enum {
    OUTPUT_BYTES = 256 * 1024
};

static sw_slice random_text(sw_arena *arena, size_t size, unsigned letters, uint64_t seed)
{
    char *text = sw_arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)('a' + (next_random(&seed) % letters));
    return (sw_slice){text, size};
}

static void append_member(sw_buf *out, sw_slice text)
{
    SW_AUTO(sw_arena) arena = {0};
    const size_t room = (2 * text.size) + 1024;
    struct isal_zstream *stream = SW_NEW(&arena, struct isal_zstream);
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)text.data;
    stream->avail_in = (uint32_t)text.size;
    stream->next_out = (uint8_t *)sw_buf_reserve(out, room);
    stream->avail_out = (uint32_t)room;
    assert_int_equal(isal_deflate_stateless(stream), COMP_OK);
    sw_buf_resize(out, out->size + stream->total_out);
}

static sw_status collect(void *context, sw_slice bytes, SW_UNUSED sw_error *err)
{
    sw_buf_append(context, bytes.data, bytes.size);
    return SW_OK;
}

/* Whether `packed`, fed in pieces of `step` bytes, is a whole and sound stream. */
static bool inflates(sw_slice packed, size_t step, sw_buf *out)
{
    sw_gzip *gzip = sw_gzip_new();
    sw_error err;
    sw_status status = SW_OK;
    for (size_t at = 0; at < packed.size && status == SW_OK; at += step) {
        const sw_slice piece = {packed.data + at, SW_MIN(step, packed.size - at)};
        status = sw_gzip_feed(gzip, piece, collect, out, &err);
    }
    const bool complete = sw_gzip_is_complete(gzip);
    sw_gzip_free(gzip);
    assert_true(status == SW_OK || status == SW_TRANSIENT);
    return status == SW_OK && complete;
}

static void assert_inflates_to(const sw_buf *packed, sw_slice text)
{
    static const size_t steps[] = {1, 2, 3, 7, 4096, 1 << 24};
    for (size_t i = 0; i < SW_COUNT(steps); i++) {
        SW_AUTO(sw_buf) out = {0};
        assert_true(inflates(sw_buf_slice(packed), steps[i], &out));
        assert_true(sw_slice_equal(sw_buf_slice(&out), text));
    }
}

static void pieces_of_any_size(SW_UNUSED void **state)
{
    static const size_t sizes[] = {0, 1, OUTPUT_BYTES, OUTPUT_BYTES + 1, 600000};
    for (size_t i = 0; i < 2 * SW_COUNT(sizes); i++) {
        SW_AUTO(sw_arena) arena = {0};
        SW_AUTO(sw_buf) packed = {0};
        const sw_slice text = random_text(&arena, sizes[i / 2], i % 2 ? 4 : 1, i);
        append_member(&packed, text);
        assert_inflates_to(&packed, text);
    }
}

static void several_members(SW_UNUSED void **state)
{
    SW_AUTO(sw_buf) packed = {0};
    append_member(&packed, sw_slice_of("one, "));
    append_member(&packed, sw_slice_of(""));
    append_member(&packed, sw_slice_of("two"));
    assert_inflates_to(&packed, sw_slice_of("one, two"));
}

static void a_header_with_optional_parts(SW_UNUSED void **state)
{
    /* It has extra bytes, a file name and a comment. */
    static const char header[] = "\x1f\x8b\x08\x1c\0\0\0\0\0\x03\x02\0xypage.json\0remark";
    const size_t plain_header = 10;
    SW_AUTO(sw_buf) plain = {0};
    SW_AUTO(sw_buf) packed = {0};
    append_member(&plain, sw_slice_of("text"));
    sw_buf_append(&packed, header, sizeof header);
    sw_buf_append(&packed, plain.data + plain_header, plain.size - plain_header);
    assert_inflates_to(&packed, sw_slice_of("text"));
}

static void no_cut_or_damage_passes(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) packed = {0};
    const sw_slice text = random_text(&arena, 500, 4, 1);
    append_member(&packed, text);
    for (size_t at = 0; at < packed.size; at++) {
        SW_AUTO(sw_buf) cut = {0};
        SW_AUTO(sw_buf) damaged = {0};
        assert_false(inflates((sw_slice){packed.data, at}, 64, &cut));
        packed.data[at] ^= 1;
        /* Some bits, such as the header's time, mean nothing. */
        if (inflates(sw_buf_slice(&packed), 64, &damaged))
            assert_true(sw_slice_equal(sw_buf_slice(&damaged), text));
        packed.data[at] ^= 1;
    }
}

static sw_status refuse(SW_UNUSED void *context, SW_UNUSED sw_slice bytes, sw_error *err)
{
    return sw_fail(err, SW_CANCELLED, "enough");
}

static void the_readers_failure_is_returned(SW_UNUSED void **state)
{
    SW_AUTO(sw_buf) packed = {0};
    append_member(&packed, sw_slice_of("text"));
    sw_gzip *gzip = sw_gzip_new();
    sw_error err;
    assert_int_equal(sw_gzip_feed(gzip, sw_buf_slice(&packed), refuse, NULL, &err), SW_CANCELLED);
    sw_gzip_free(gzip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_of_any_size),
        cmocka_unit_test(several_members),
        cmocka_unit_test(a_header_with_optional_parts),
        cmocka_unit_test(no_cut_or_damage_passes),
        cmocka_unit_test(the_readers_failure_is_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
