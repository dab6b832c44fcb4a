// Fills with patterns of 8 to 128 bytes. Devices fill with shorter ones themselves.

typedef struct {
  ulong words[16];
} Pattern;

// `pattern` has been repeated to its full length.
kernel void fill(global ulong *to, ulong words, Pattern pattern) {
  size_t word = get_global_id(0);
  if (word < words)
    to[word] = pattern.words[word % 16];
}
