// The block reads and writes of cl_intel_subgroups, which take an image as rows of words and `at.x` in bytes.

#include "group/lanes.h"
#include "image/form.h"

INLINE int row_bytes(Image image) { return descriptor(image)->width << log_pixel_size(image); }
INLINE global uchar *row_of(Image image, ulong y) {
    return descriptor(image)->pixels + y * descriptor(image)->row_pitch;
}

// Outside the image it reads the word at the edge.
INLINE uint read_word(int row, Image image, int2 at) {
    int last = row_bytes(image) - 1, x = MAX(MIN(at.x + 4 * (int)this_lane(), last - 3), 0);
    global uchar *bytes = row_of(image, MAX(MIN(at.y + row, descriptor(image)->height - 1), 0));
#define BYTE(i, bytes) bytes[MIN(x + i, last)]
    return as_uint((uchar4)(LANES4(BYTE, bytes)));
}

INLINE void write_word(Image image, int2 at, int row, uint word) {
    uint x = at.x + 4 * this_lane(), y = at.y + row;
    if (y >= descriptor(image)->height) return;
    for (uint i = 0; i < 4; i++)
        if (x + i < row_bytes(image)) row_of(image, y)[x + i] = as_uchar4(word)[i];
}

#define LANES(M, ...) M(0, __VA_ARGS__)
#define WRITE_WORD(row, N) write_word(HANDLE(image), at, row, ROW##N(row))
#define ROW(row) words
#define ROW2(row) words[row]
#define ROW4 ROW2
#define ROW8 ROW2
#define BLOCK(N, reading, writing)                                                                                     \
    BUILTIN uint##N intel_sub_group_block_read##N(reading image2d_t image, int2 at) {                                  \
        return (uint##N)(LANES##N(read_word, HANDLE(image), at));                                                      \
    }                                                                                                                  \
    BUILTIN void intel_sub_group_block_write##N(writing image2d_t image, int2 at, uint##N words) {                     \
        LANES##N(WRITE_WORD, N);                                                                                       \
    }
#define BLOCKS(...) BLOCK(, __VA_ARGS__) BLOCK(2, __VA_ARGS__) BLOCK(4, __VA_ARGS__) BLOCK(8, __VA_ARGS__)
BLOCKS(read_only, write_only)
BLOCKS(read_write, read_write)
