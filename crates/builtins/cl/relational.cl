// Relational functions.

#include "base.h"

#define LEAST_NORMAL_half HALF_MIN
#define LEAST_NORMAL_float FLT_MIN
#define LEAST_NORMAL_double DBL_MIN

// C's operators already give what these must: 1 as an int for scalars, and -1 in each element `R` for vectors.
#define COMPARISONS(N, T, S, R)                                                                                        \
    BUILTIN R##N isequal(T##N x, T##N y) { return x == y; }                                                            \
    BUILTIN R##N isnotequal(T##N x, T##N y) { return x != y; }                                                         \
    BUILTIN R##N isgreater(T##N x, T##N y) { return x > y; }                                                           \
    BUILTIN R##N isgreaterequal(T##N x, T##N y) { return x >= y; }                                                     \
    BUILTIN R##N isless(T##N x, T##N y) { return x < y; }                                                              \
    BUILTIN R##N islessequal(T##N x, T##N y) { return x <= y; }                                                        \
    BUILTIN R##N islessgreater(T##N x, T##N y) { return (x < y) | (x > y); }                                           \
    BUILTIN R##N isordered(T##N x, T##N y) { return (x == x) & (y == y); }                                             \
    BUILTIN R##N isunordered(T##N x, T##N y) { return (x != x) | (y != y); }                                           \
    BUILTIN R##N isfinite(T##N x) { return ABS(x) < (T)INFINITY; }                                                     \
    BUILTIN R##N isinf(T##N x) { return ABS(x) == (T)INFINITY; }                                                       \
    BUILTIN R##N isnan(T##N x) { return x != x; }                                                                      \
    BUILTIN R##N isnormal(T##N x) { return (ABS(x) >= LEAST_NORMAL_##T) & (ABS(x) < (T)INFINITY); }                    \
    BUILTIN R##N signbit(T##N x) { return BITS_AS(S##N, x) < (S)0; }
#define ALL_COMPARISONS(T, S, U) COMPARISONS(, T, S, int) EACH_VECTOR(COMPARISONS, T, S, S)
EACH_FLOAT(SCALAR, ALL_COMPARISONS)

#define SCALAR_SIGNS(T, S, U)                                                                                          \
    BUILTIN int any(T x) { return x < 0; }                                                                             \
    BUILTIN int all(T x) { return x < 0; }
#define VECTOR_SIGNS(N, T, S, U)                                                                                       \
    BUILTIN int any(T##N x) { return __builtin_reduce_or(x) < 0; }                                                     \
    BUILTIN int all(T##N x) { return __builtin_reduce_and(x) < 0; }
EACH_SIGNED(SCALAR, SCALAR_SIGNS)
EACH_SIGNED(EACH_VECTOR, VECTOR_SIGNS)

// So does `?:`, which tests a scalar against zero and the elements of a vector by their top bits.
#define SELECTIONS(N, T, S, U)                                                                                         \
    BUILTIN T##N select(T##N a, T##N b, S##N c) { return c ? b : a; }                                                  \
    BUILTIN T##N select(T##N a, T##N b, U##N c) { return BITS_AS(S##N, c) ? b : a; }                                   \
    BUILTIN T##N bitselect(T##N a, T##N b, T##N c) {                                                                   \
        U##N mask = BITS_AS(U##N, c);                                                                                  \
        return BITS_AS(T##N, (U##N)((BITS_AS(U##N, a) & ~mask) | (BITS_AS(U##N, b) & mask)));                          \
    }
EACH_TYPE(EACH_WIDTH, SELECTIONS)
