// Common functions.

#include "base.h"

#define COMMON(N, T, S, U)                                                                                             \
    BUILTIN T##N max(T##N x, T##N y) { return FMAX(x, y); }                                                            \
    BUILTIN T##N min(T##N x, T##N y) { return FMIN(x, y); }                                                            \
    BUILTIN T##N clamp(T##N x, T##N least, T##N most) { return FMIN(FMAX(x, least), most); }                           \
    BUILTIN T##N degrees(T##N x) { return x * (T)(180 / M_PI); }                                                       \
    BUILTIN T##N radians(T##N x) { return x * (T)(M_PI / 180); }                                                       \
    BUILTIN T##N mix(T##N x, T##N y, T##N a) { return mad(y - x, a, x); }                                              \
    BUILTIN T##N step(T##N edge, T##N x) { return x < edge ? (T##N)0 : (T##N)1; }                                      \
    BUILTIN T##N sign(T##N x) { return x != x ? (T##N)0 : x == (T)0 ? x : COPYSIGN((T##N)1, x); }
EACH_FLOAT(EACH_WIDTH, COMMON)

#define SMOOTHSTEP(T, divide)                                                                                          \
    LONG_BUILTIN T smoothstep(T low, T high, T x) {                                                                    \
        T t = clamp(divide(x - low, high - low), (T)0, (T)1);                                                          \
        return t * t * mad((T)-2, t, (T)3);                                                                            \
    }
#define EXACT_DIVIDE(x, y) ((x) / (y))
BUILTIN __attribute__((const)) float __ferrule_divide(float x, float y);
SMOOTHSTEP(float, __ferrule_divide)
SMOOTHSTEP(double, EXACT_DIVIDE)
LONG_BUILTIN half smoothstep(half low, half high, half x) { return smoothstep((float)low, (float)high, (float)x); }

#define VECTOR_FORMS(N, T, S, U)                                                                                       \
    BY_LANE_3(N, T, smoothstep, T, T, T)                                                                               \
    BUILTIN T##N max(T##N x, T y) { return max(x, (T##N)y); }                                                          \
    BUILTIN T##N min(T##N x, T y) { return min(x, (T##N)y); }                                                          \
    BUILTIN T##N clamp(T##N x, T least, T most) { return clamp(x, (T##N)least, (T##N)most); }                          \
    BUILTIN T##N mix(T##N x, T##N y, T a) { return mix(x, y, (T##N)a); }                                               \
    BUILTIN T##N step(T edge, T##N x) { return step((T##N)edge, x); }                                                  \
    BUILTIN T##N smoothstep(T low, T high, T##N x) { return smoothstep((T##N)low, (T##N)high, x); }
EACH_FLOAT(EACH_VECTOR, VECTOR_FORMS)
