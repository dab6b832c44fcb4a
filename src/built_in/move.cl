// Fills and transposes.

#include "built_in.h"

BUILT_IN ferrule_fill_int(global uint *out, ulong count, uint value) {
  for (ulong four = get_global_id(0); four < count / 4; four += get_global_size(0))
    ((global uint4 *)out)[four] = value;
  if (get_global_id(0) < count % 4)
    out[count - 1 - get_global_id(0)] = value;
}

#define SIDE 64

BUILT_IN ferrule_transpose_int(global const uint *restrict in, uint rows, uint columns, global uint *restrict out) {
  // The spare column puts the elements of a column in different banks.
  local uint square[SIDE][SIDE + 1];
  uint x = get_local_id(0) % SIDE, y = get_local_id(0) / SIDE;
  uint across = (columns + (ulong)SIDE - 1) / SIDE, down = (rows + (ulong)SIDE - 1) / SIDE;
  for (uint tile = get_group_id(0); tile < across * down; tile += get_num_groups(0)) {
    uint top = tile / across * SIDE, left = tile % across * SIDE;
    uint height = min(rows - top, (uint)SIDE), width = min(columns - left, (uint)SIDE);
    global const uint *from = in + (ulong)(top + y) * columns + left + x;
    global uint *to = out + (ulong)(left + y) * rows + top + x;

    uint values[SIDE * SIDE / GROUP];
    UNROLLED (uint step = 0, row = 0; row < SIDE; step++, row += GROUP / SIDE)
      values[step] = row + y < height && x < width ? from[(ulong)row * columns] : 0;
    UNROLLED (uint step = 0, row = 0; row < SIDE; step++, row += GROUP / SIDE)
      square[row + y][x] = values[step];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED (uint row = 0; row < SIDE; row += GROUP / SIDE)
      if (row + y < width && x < height)
        to[(ulong)row * rows] = square[x][row + y];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
