#include "iceberg/number.h"

sw_slice sw_integer_bytes(sw_number_bytes *room, int64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        room->data[i] = (char)((uint64_t)value >> (8 * i));
    return (sw_slice){room->data, size};
}

int64_t sw_integer_value(sw_slice bytes)
{
    uint64_t value = bytes.size && (bytes.data[bytes.size - 1] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = bytes.size; i--;)
        value = value << 8 | (unsigned char)bytes.data[i];
    return (int64_t)value;
}

typedef union single_bits {
    float real;
    int32_t bits;
} single_bits;

typedef union double_bits {
    double real;
    int64_t bits;
} double_bits;

sw_slice sw_real_bytes(sw_number_bytes *room, double value, size_t size)
{
    if (size == sizeof(float))
        return sw_integer_bytes(room, (single_bits){.real = (float)value}.bits, size);
    return sw_integer_bytes(room, (double_bits){.real = value}.bits, sizeof(double));
}

double sw_real_value(sw_slice bytes)
{
    const int64_t bits = sw_integer_value(bytes);
    if (bytes.size == sizeof(float))
        return (single_bits){.bits = (int32_t)bits}.real;
    return (double_bits){.bits = bits}.real;
}

sw_slice sw_unscaled_bytes(sw_number_bytes *room, sw_int128 value, size_t least_size)
{
    const sw_int128 magnitude = value < 0 ? ~value : value;
    size_t size = SW_MAX(least_size, 1);
    while (size < sizeof room->data && magnitude >> (8 * size - 1))
        size++;
    for (size_t i = 0; i < size; i++)
        room->data[size - 1 - i] = (char)((sw_uint128)value >> (8 * i));
    return (sw_slice){room->data, size};
}

sw_int128 sw_unscaled_value(sw_slice bytes)
{
    sw_uint128 value = bytes.size && (bytes.data[0] & 0x80) ? ~(sw_uint128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++)
        value = value << 8 | (unsigned char)bytes.data[i];
    return (sw_int128)value;
}

sw_int128 sw_unscaled_max(int precision)
{
    sw_int128 value = 0;
    while (precision--)
        value = value * 10 + 9;
    return value;
}
