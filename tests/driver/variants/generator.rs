//! Random kernels without races: a work-item writes only its own elements, and shares local memory across barriers.

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 29) >> 16) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// The elements of `in` on either side of the work-items' own: more than the widest row.
pub const MARGIN: usize = 2048;

/// The kernel `k`. Its `same` may be `out` again, and `p` is from 0 to 9.
pub fn kernel(random: &mut Random, has_groups: bool) -> String {
    let (element, input) =
        (random.pick(&["uchar", "ushort", "uint", "ulong"]), random.pick(&["uchar", "short", "uint"]));
    let index = random.pick(&["int", "int", "uint", "size_t"]);
    let place = random.pick(&["(z * h + y) * w + x", "(z * h + y) * w + x", "(z * w + x) * h + y"]);
    let guard =
        if has_groups { "" } else { random.pick(&["", "if (x >= w - 3) return;", "if (x < 1 || y == 2) return;"]) };
    let body = Writer { random, has_groups }.block(0, true, 8);
    format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global {element} *out, global {element} *same, global const {input} *in, global uint *total,
                       local uint *scratch, int w, int h, int p, float f) {{
            {index} x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
            {index} z = get_global_id(2) - get_global_offset(2), i = {place};
            int size = get_local_size(0) * get_local_size(1) * get_local_size(2);
            int id = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
            local uint table[1024];
            uint a = i, b = 1;
            float r = 0.5f;
            {guard}
            in += {MARGIN};
            {body}
            a += b * 31 + (isfinite(r) ? as_uint(r) : 0);
            out[i] = a ^ a >> 8 ^ a >> 16 ^ a >> 24;
        }}"
    )
}

struct Writer<'a> {
    random: &'a mut Random,
    has_groups: bool,
}

impl Writer<'_> {
    /// `together` says that all of a group get here.
    fn block(&mut self, depth: u32, together: bool, most: usize) -> String {
        (0..=self.random.below(most)).map(|_| self.statement(depth, together) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, together: bool) -> String {
        let value = self.value();
        match self.random.below(if depth < 2 { 16 } else { 10 }) {
            0..=2 if self.has_groups && together => {
                let memory = self.random.pick(&["scratch", "table"]);
                let other =
                    self.random.pick(&["size - 1 - id", "(id + p) % size", "id / 2", "0", "max(id - 1, 0)", "id"]);
                format!(
                    "{memory}[id] = a; barrier(CLK_LOCAL_MEM_FENCE); b += {memory}[{other}]; barrier(CLK_LOCAL_MEM_FENCE);"
                )
            }
            0..=3 => format!("a = a * 5 + {value};"),
            4 => format!("b ^= {value} + {};", self.value()),
            5 => format!("out[i] += a; b += same[i]; out[i] ^= {value}; a += same[i];"),
            6 | 7 => {
                let real = format!("(float)({value} % 64 + 1)");
                let term = self.random.pick(&[
                    "f / #",
                    "# / (p + 3.0f)",
                    "native_sin(#)",
                    "native_exp(# / 64)",
                    "rsqrt(#)",
                    "f * 0x1p-130f * (p / 9) * 0x1p127f * #",
                    "cos(# * 1e6f)",
                    "(float)((double)# * f / (p + 3) + p)",
                    "(float)((half)# * (half)f + (half)p)",
                    "copysign(#, (float)(# * -0.0f < p % 2 ? (double)(p % 2) : (double)(# * -0.0f)))",
                ]);
                format!("r = r * f + {};", term.replace('#', &real))
            }
            8 => format!("{{ uint own[4] = {{a, b, 3, 4}}; own[{value} % 4] += 9; b += own[a % 4]; }}"),
            9 if self.has_groups || self.random.below(2) == 0 => format!("atomic_add(total + {value} % 4, b);"),
            9 => format!("if ({}) {{ out[i] = b; return; }}", self.condition()),
            10..=12 => {
                let (condition, yes) = (self.condition(), self.block(depth + 1, false, 3));
                format!("if ({condition}) {{ {yes} }} else {{ {} }}", self.block(depth + 1, false, 2))
            }
            13 | 14 => {
                // Long loops within each other would take a minute.
                let (end, body) = (
                    self.random.pick(&["p", "3", if depth == 0 { "w" } else { "5" }]),
                    self.block(depth + 1, together, 3),
                );
                let step = self.random.pick(&["1", "1", "h"]);
                format!(
                    "for (int j = 0; j < {end}; j += {step}) {{ b += in[{}]; {body} }}",
                    self.random.pick(&["j", "i + j", "y * w + j"])
                )
            }
            _ => {
                let (stop, body) = (self.condition(), self.block(depth + 1, false, 3));
                format!("for (uint j = {value} % 5; j > 0; j--) {{ {body} if ({stop}) break; a += j; }}")
            }
        }
    }

    fn condition(&mut self) -> &'static str {
        self.random.pick(&[
            "x > 0 && x < w - 1",
            "y < h / 2",
            "x % 2",
            "i < 77",
            "in[i] & 4",
            "a & 8",
            "p > 4",
            "id < 5",
            "z == 1",
        ])
    }

    fn value(&mut self) -> String {
        let value = self.random.pick(&[
            "in[i]",
            "in[i]",
            "in[(int)i - 1] + in[i + 1]",
            "in[(int)i - w] - in[i + w]",
            "in[3 * i] + in[3 * i + 2]",
            "in[y] * in[x]",
            "in[a % 1000]",
            "in[clamp((int)x - 2, 0, w - 1) + y * w]",
            "b / (p + 1)",
            "p ? i % p : 7",
            "((int)i * 374761393 + w * 668265263) >> 13",
            "((int)x * 1103515245 + p * 12345) % 1000",
            "(int)(a | p << 31) / (p - 5)",
            "(int)(0x80000000u + p / 7) / (p % 3 - 1)",
            "in[min((uint)(p * 0.5f - 3), 9u)]",
            "(int)(p * 1e9f) + (uchar)(w * 3.0f) + (short)(r * 1e3f)",
            "p",
            "id",
            "get_global_id(0) + get_global_id(1)",
            "get_group_id(0) * 7 + get_group_id(1) * 3 + get_group_id(2)",
            "get_num_groups(0) + get_global_size(1) + get_work_dim() + get_local_size(p % 3)",
        ]);
        format!("(uint)({value})")
    }
}
