// Copies of boxes. Widths and pitches count elements of the kernel's type.

typedef struct {
  ulong width, rows, count;
  ulong from_row, from_slice, to_row, to_slice;
} Box;

#define COPY_BOX(type)                                                                   \
  kernel void copy_##type(global const type *restrict from, global type *restrict to, Box box) { \
    size_t element = get_global_id(0);                                                   \
    if (element >= box.count)                                                            \
      return;                                                                            \
    ulong x = element % box.width, line = element / box.width;                           \
    ulong row = line % box.rows, slice = line / box.rows;                                \
    to[x + row * box.to_row + slice * box.to_slice] =                                    \
        from[x + row * box.from_row + slice * box.from_slice];                           \
  }

COPY_BOX(uchar)
COPY_BOX(uint)
COPY_BOX(uint4)
