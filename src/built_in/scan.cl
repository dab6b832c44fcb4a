// Prefix sums and compaction in one pass over the data, by Merrill and Garland's decoupled look-back.
//
// A tile's slot says first what the tile itself adds up to, and then what all tiles up to it do. Tiles are handed out in
// order, so a group waits only for groups that are running.

#include "built_in.h"

// The elements of each work-item.
#define DEPTH 32
#define TILE (GROUP * DEPTH)
// How many sub-groups' worth of slots are read at once.
#define WINDOWS 2
// How many tiles ahead the data is fetched.
#define AHEAD 128

// The high word of a slot. Its low word is the sum.
enum { EMPTY, OWN_SUM, RUNNING_SUM };

typedef struct {
  uint tile, sums[SUB_GROUPS];
} Shared;

static inline ulong take_tile(global Scratch *scratch, local Shared *shared) {
  if (get_local_id(0) == 0)
    shared->tile = atomic_fetch_add_explicit(&scratch->next_tile, 1, memory_order_relaxed, memory_scope_device);
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared->tile;
}

static inline ulong slot_of(global Scratch *scratch, long tile) {
  return tile < 0 ? upsample((uint)RUNNING_SUM, 0u) : read_slot(scratch, tile);
}

// The sum of the tiles before this one, for a whole sub-group. Each lane looks at one tile of each window.
static inline uint look_back(global Scratch *scratch, long tile) {
  uint lane = get_sub_group_local_id(), sum = 0, running = 0;
  for (long other = tile - 1 - lane; !running; other -= WINDOWS * LANES) {
    ulong seen[WINDOWS];
    UNROLLED (int window = 0; window < WINDOWS; window++) seen[window] = slot_of(scratch, other - window * LANES);
    UNROLLED (int window = 0; window < WINDOWS; window++) {
      if (running)
        continue;
      ulong slot = seen[window];
      while (sub_group_any(slot >> 32 == EMPTY))
        slot = slot_of(scratch, other - window * LANES);
      running = sub_group_ballot(slot >> 32 == RUNNING_SUM).x;
      sum += lane <= ctz(running) ? (uint)slot : 0;
    }
  }
  return sub_group_reduce_add(sum);
}

// Starts to bring a later tile of an array into the GPU's cache. Memory would else be idle while groups look back.
static inline void fetch_ahead(global const void *array, uint element_size, ulong tile, ulong count) {
#ifdef __NV_CL_C_VERSION
  const uint line = 128;
  if (AHEAD && (tile + AHEAD + 1) * TILE <= count)
    for (uint at = get_local_id(0) * line; at < TILE * element_size; at += GROUP * line)
      asm volatile("prefetch.global.L2 [%0];" ::"l"((global const char *)array + (tile + AHEAD) * TILE * element_size + at));
#endif
}

// The sum of everything before a sub-group's part of a tile, given that part's own sum.
static inline uint sum_before(global Scratch *scratch, local Shared *shared, ulong tile, uint own) {
  uint lane = get_sub_group_local_id();
  if (lane == 0)
    shared->sums[get_sub_group_id()] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_sub_group_id() == 0) {
    uint part = lane < SUB_GROUPS ? shared->sums[lane] : 0, total = sub_group_reduce_add(part);
    if (lane == 0)
      write_slot(scratch, tile, upsample((uint)OWN_SUM, total));
    uint before = look_back(scratch, tile), within = sub_group_scan_exclusive_add(part);
    if (lane == 0)
      write_slot(scratch, tile, upsample((uint)RUNNING_SUM, before + total));
    if (lane < SUB_GROUPS)
      shared->sums[lane] = before + within;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared->sums[get_sub_group_id()];
}

// Returns whether this group did, and then gives the sum of all tiles.
static inline bool clear_slots(global Scratch *scratch, ulong tiles, uint *total) {
  if (!is_last_group(scratch))
    return false;
  *total = tiles ? (uint)read_slot(scratch, tiles - 1) : 0;
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (ulong tile = get_local_id(0); tile < tiles; tile += GROUP)
    write_slot(scratch, tile, 0);
  return true;
}

// The first element of this sub-group's part of a tile.
static inline ulong part_start(ulong tile) { return tile * TILE + get_sub_group_id() * LANES * DEPTH; }

// How many of a part's elements exist.
static inline uint part_size(ulong start, ulong count) { return min(sub_sat(count, start), (ulong)(LANES * DEPTH)); }

BUILT_IN ferrule_prefix_sum_int(global const uint *in, ulong count, global uint *out, global Scratch *scratch) {
  local Shared shared;
  ulong tiles = (count + TILE - 1) / TILE;
  uint lane = get_sub_group_local_id(), sum;
  for (ulong tile; (tile = take_tile(scratch, &shared)) < tiles;) {
    ulong start = part_start(tile);
    uint size = part_size(start, count);
    uint4 rows[DEPTH / 4];
    if (size == LANES * DEPTH)
      UNROLLED (int row = 0; row < DEPTH / 4; row++) rows[row] = ((global const uint4 *)(in + start))[row * LANES + lane];
    else
      UNROLLED (int row = 0; row < DEPTH / 4; row++)
        UNROLLED (uint part = 0, at = 4 * (row * LANES + lane); part < 4; part++, at++)
          rows[row][part] = at < size ? in[start + at] : 0;
    fetch_ahead(in, sizeof *in, tile, count);

    sum = 0;
    UNROLLED (int row = 0; row < DEPTH / 4; row++) {
      rows[row].yw += rows[row].xz;
      rows[row].zw += rows[row].y;
      rows[row] += sum + sub_group_scan_exclusive_add(rows[row].w);
      sum = sub_group_broadcast(rows[row].w, LANES - 1);
    }
    uint before = sum_before(scratch, &shared, tile, sum);

    if (size == LANES * DEPTH)
      UNROLLED (int row = 0; row < DEPTH / 4; row++) ((global uint4 *)(out + start))[row * LANES + lane] = rows[row] + before;
    else
      UNROLLED (int row = 0; row < DEPTH / 4; row++)
        UNROLLED (uint part = 0, at = 4 * (row * LANES + lane); part < 4; part++, at++)
          if (at < size)
            out[start + at] = rows[row][part] + before;
  }
  clear_slots(scratch, tiles, &sum);
}

BUILT_IN ferrule_compact_int(global const uint *restrict in, global const uchar *restrict keep, ulong count,
                             global uint *restrict out, global uint *restrict kept, global Scratch *scratch) {
  local Shared shared;
  ulong tiles = (count + TILE - 1) / TILE;
  uint lane = get_sub_group_local_id(), total;
  for (ulong tile; (tile = take_tile(scratch, &shared)) < tiles;) {
    ulong start = part_start(tile);
    uint size = part_size(start, count), values[DEPTH], wanted = 0;
    if (size == LANES * DEPTH) {
      UNROLLED (int row = 0; row < DEPTH; row++) wanted |= (uint)(keep[start + lane + row * LANES] != 0) << row;
      UNROLLED (int row = 0; row < DEPTH; row++) values[row] = in[start + lane + row * LANES];
    } else {
      UNROLLED (uint row = 0, at = lane; row < DEPTH; row++, at += LANES) {
        wanted |= (uint)(at < size && keep[start + at]) << row;
        values[row] = at < size ? in[start + at] : 0;
      }
    }
    fetch_ahead(in, sizeof *in, tile, count);
    fetch_ahead(keep, sizeof *keep, tile, count);
    uint to = sum_before(scratch, &shared, tile, sub_group_reduce_add(popcount(wanted)));
    UNROLLED (int row = 0; row < DEPTH; row++) {
      uint lanes = sub_group_ballot(wanted >> row & 1).x;
      if (wanted >> row & 1)
        out[to + popcount(lanes & ((1u << lane) - 1))] = values[row];
      to += popcount(lanes);
    }
  }
  if (clear_slots(scratch, tiles, &total) && get_local_id(0) == 0)
    *kept = total;
}
