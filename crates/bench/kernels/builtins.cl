// Each kernel sums one function at `count` points, so that arithmetic and not memory sets its speed.
// REAL is float or double.

#define TIMED(name, value)                                                                                             \
    kernel void time_##name(global REAL *out, global const REAL *in, REAL step, int count) {                           \
        size_t i = get_global_id(0);                                                                                   \
        REAL x = in[i], y = 2 - x, sum = 0;                                                                            \
        for (int k = 0; k < count; k++, x += step, y -= step)                                                          \
            sum += value;                                                                                              \
        out[i] = sum;                                                                                                  \
    }

#ifdef NATIVE
TIMED(sin, native_sin(x))
TIMED(cos, native_cos(x))
TIMED(tan, native_tan(x))
TIMED(exp, native_exp(x))
TIMED(log, native_log(x))
TIMED(pow, native_powr(x, y))
TIMED(sqrt, native_sqrt(x))
TIMED(rsqrt, native_rsqrt(x))
TIMED(divide, native_divide(x, y))
#else
TIMED(sin, sin(x))
TIMED(cos, cos(x))
TIMED(tan, tan(x))
TIMED(exp, exp(x))
TIMED(log, log(x))
TIMED(pow, pow(x, y))
TIMED(erf, erf(x))
TIMED(tanh, tanh(x))
TIMED(atan2, atan2(x, y))
TIMED(sqrt, sqrt(x))
TIMED(rsqrt, rsqrt(x))
TIMED(divide, x / y)
#endif
