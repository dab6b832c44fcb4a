//! Makes kernels from seeds. They have no races and no undefined behaviour, so each has one right result.

/// The words of `in`. Every index is below a quarter of this.
pub const INPUT_WORDS: usize = 4096;

/// The words of `out` for each work-item.
pub const OUTPUT_WORDS: usize = 32;

pub struct Random(pub u64);

impl Random {
    /// SplitMix64.
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.word() as usize % choices.len()]
    }
}

/// In each template, `$` and a letter stand for text that is drawn from that letter's table.
#[rustfmt::skip]
const ANY: &[&str] = &[
    "$v", "$v", "$v", "$s", "$u", "($e + $e)", "($e - $e)", "($e * $e)", "($e ^ $e)", "($e & $e)", "($e >> $e)",
    "($e / ($e | 1))", "($e % ($u | 1))", "($e / ($u | 1))", "(uint)((int)$e / (int)($e << 2 | 2))",
    "(uint)((int)$e % (int)($u << 2 | 2))", "(uint)((int)$e / (int)($u << 2 | 2))", "($c ? $e : $e)", "min($e, $e)",
    "rotate($e, $e)", "clz($e)", "mul_hi($e, $e)", "add_sat($e, $e)", "(uint)(char)$e", "(uint)((ulong)$e * $e >> 7)",
    "(uint)(upsample($e, $e) / ($e | 1))", "in[$i]", "in[$i]", "in[$i]", "in[$i]", "(uint)((global const uchar *)in)[$i]",
    "(uint)((global const short *)in)[$i]", "(uint)(((global const ulong *)in)[$i] >> 9)", "p[$e % 6]", "p[$u % 6]",
    "(uint)((uchar *)b)[$e % 12]", "b[$u % 3]", "w.$x", "w[$e & 3]", "as_uint(convert_uchar4(w).wzyx)",
    "(uint)as_ushort2($e).y", "(uint)(as_ulong2(w).y >> 13)", "(uint)any(as_int4(w))", "convert_uint_sat(f * 64)", "apart($e, $e)",
];
const VARIABLE: &[&str] = &["v0", "v1", "v2", "v3"];
const UNIFORM: &[&str] = &["one", "five", "big", "3u", "64u", "u", "u", "in[u % 1024]", "(uint)get_global_size(0)"];

/// Values that step from one work-item to the next, at least for a while.
#[rustfmt::skip]
const STEPPING: &[&str] = &[
    "x", "x", "x", "s", "s", "id", "$l", "($s + $u)", "($u - $s)", "($s + y * 37)", "($s * 2)", "($s * 3)", "($s * $u)",
    "($s + 0x7fffffe0u)", "($s - 9)", "($s / ($u + 19 | 1))", "($s % ($u + 19 | 1))", "($s >> 5)", "($s ^ $u)", "($s | 64)",
    "($s & ~31u)", "($s & $u)", "max($s, $u)", "($c ? $s : $u)", "($s + $s)", "(uint)(char)$s", "(uint)((int)($s << 3) >> 2)",
];
#[rustfmt::skip]
const INDEX: &[&str] = &[
    "$s & 1023", "$s % 1000", "min($s, 1023u)", "clamp((int)$s, 0, 1023)", "(uchar)$s", "(char)$s + 128", "$e & 1023",
    "((long)(int)$s + 0x80000000) % 997", "(ulong)$s % 1021", "(int)$s % 500 + 500", "(ushort)$s >> 6", "x % 512 + $u % 512",
];
#[rustfmt::skip]
const CONDITION: &[&str] = &[
    "($e < $e)", "($e & 1)", "($s % 40 < 20)", "($s < $u)", "($u & 1)", "($u < $u)", "($c && $c)", "($c || $c)", "(f > 1.5f)",
    "(x > 0)", "($e % 23 == 0)",
];
const COMPONENT: &[&str] = &["x", "y", "z", "w"];

#[rustfmt::skip]
const STATEMENT: &[&str] = &[
    "$v = $e;", "$v += $e;", "$v ^= $e;", "s = $s;", "s += $u;", "u += $u;", "p[$e % 6] = $e;", "p[$u % 6] += $e;", "b[$e % 3] ^= $e;",
    "w = w.yzwx + $e;", "w[$e & 3] = $e;", "w ^= ((global const uint4 *)in)[$i];", "w += vload4(0, in + ($i));",
    "w.xyz += vload3($i, in);", "w.hi += WIDEN(vload2($i, (global const uchar *)in));", "w = shuffle(w, w.wxzy);",
    "f = sin(f + $e % 100000);", "f = fma(f, 0.5f, $e % 7);", "f = sqrt(fabs(f) + $e % 5);", "f = log((double)$e + 2);",
    "{ uint k = $s; if (k < 1024) $v += in[k]; }", "{ int k = $s; if (k > 0 && k < 1024) $v += in[k - 1]; }",
    "OUT(0)[id] = $e;", "OUT(1)[all - 1 - id] += $e;", "OUT(2)[3 * id + $u % 3] = $e;", "OUT(2)[3 * id + $e % 3] ^= $e;",
    "((global uchar *)OUT(5))[id] = $e;", "((global ushort *)OUT(6))[2 * id + 1] = $e;", "vstore4(w, id, OUT(7));",
    "vstore3(convert_uchar3(w.xyz), id, (global uchar *)OUT(11));", "OUT(12)[id * one] += $e;",
    "atomic_add(&OUT(13)[$u % all], $e);", "atomic_max(&OUT(14)[0], $e);", "atomic_xor(&OUT(15)[$e % all], $e);",
    "for (uint i = 0, row = $i, n = $u % 23; i < n; i++) $v = $v * 3 + in[row * 3ul + i];",
    "for (int i = 0, row = $i, n = $e % 23; i < n; i++) $v = $v * 3 + ((global const uchar *)in)[row * five + i];",
    "{ global const ushort *record = (global const ushort *)in + 7 * $i; $v += record[0] * record[1] - record[2] * record[3]; }",
    "((global uint2 *)OUT(24))[id * 1009 % all] ^= w.xw;", "{ uint c[20] = {1}; c[$e % 20] = $e; $v += c[$u % 20]; }",
    "a += ((global const uint4 *)in)[$i];", "a = $c ? a * w : rotate(a, (uint4)$u);", "a = a / (a >> 9 | 1) + a;", "w ^= a;",
    "for (uint i = 0; i < $e % 4; i++) a = a * 3 + ((global const uint4 *)in)[x % 512 + i];",
    "((global uint4 *)OUT(28))[id] += select(a, (uint4)$e, a > 99999);", "((global uchar4 *)OUT(26))[id] = convert_uchar4(a);",
    "if (id == 5) OUT(16)[0] = $e;",
];
#[rustfmt::skip]
const COMPOUND: &[&str] = &[
    "if ($c) { $b }", "if ($c) { $b } else { $b }", "if ($c) { $b } else if ($c) { $b } else { $b }",
    "for (uint i = 0, n = $u % 4; i < n; i++) { $v += i; $L }", "for (uint i = 0, n = $e % 5; i < n; i++) { $L s += i; }",
    "for (uint i = $s % 64; i < 64; i += 23) { $v += in[i]; $L }", "{ uint i = 0; do { $L } while (++i < 4 && $c); $v += i; }",
    "switch ($e % 5) { case 0: $b case 1: $b break; case 3: $b }",
    "{ uint i = 0; if ($c) goto in$#; back$#: $b in$#: $b if (++i < 3 && $c) goto back$#; }",
    "for (uint i = 0; i < 3; i++) for (uint j = 0; j < five - 3; j++) { $L if ($c) goto past$#; $b } past$#:;",
];
const JUMP: &[&str] = &["if ($c) break;", "if ($c) continue;", "if ($c) { $b break; }"];

/// Where all of a group's work-items are together.
const EXCHANGE: &[&str] = &[
    "t[l] = $e; SYNC; $v += t[$s % size]; SYNC;",
    "for (uint i = 0; i < five - 3; i++) { t[l] = $e; SYNC; $b $v ^= t[(l + i) % size]; SYNC; }",
    "if (in[get_group_id(0)] & 1) { t[l] = 0; SYNC; atomic_add(&t[$e % size], $e); SYNC; $v += t[l]; SYNC; }",
];

struct Writer {
    random: Random,
    /// Whether the kernel can tell its group.
    in_groups: bool,
    labels: u32,
}

impl Writer {
    fn expand(&mut self, template: &str, depth: u32) -> String {
        self.labels += 1;
        let template = template.replace("$#", &self.labels.to_string());
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            text += &self.draw(piece.as_bytes()[0], depth + 1);
            text += &piece[1..];
        }
        text
    }

    fn draw(&mut self, letter: u8, depth: u32) -> String {
        // The tables begin with what nests least.
        let ends = self.random.word() % 4 < depth.saturating_sub(1);
        let table = match letter {
            b'e' if ends => &ANY[..5],
            b'e' => ANY,
            b's' if ends => &STEPPING[..7],
            b's' => STEPPING,
            b'c' if ends => &CONDITION[..6],
            b'c' => CONDITION,
            b'v' => VARIABLE,
            b'u' => UNIFORM,
            b'i' => return format!("({})", self.from(INDEX, depth.min(2) - 1)),
            b'x' => COMPONENT,
            b'l' if self.in_groups => &["l", "(uint)get_local_id(0)"],
            b'l' => &["x"],
            b'b' => return (0..1 + self.random.word() % 2).map(|_| self.statement(depth)).collect(),
            b'L' if self.random.word().is_multiple_of(2) => &["$b"],
            b'L' => return self.statement(depth) + &self.from(JUMP, depth) + &self.statement(depth),
            _ => unreachable!("a template has an unknown letter"),
        };
        self.from(table, depth)
    }

    fn from(&mut self, table: &[&str], depth: u32) -> String {
        let template = self.random.pick(table);
        self.expand(template, depth)
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.random.word() % (2 + 2 * depth) {
            0 if depth < 4 => self.from(COMPOUND, depth) + "\n",
            1 if depth > 0 && !self.in_groups && self.random.word().is_multiple_of(8) => {
                self.expand("if ($c) return;\n", 1)
            }
            _ => self.from(STATEMENT, 0) + "\n",
        }
    }
}

/// A kernel named `test`, with the arguments `out`, `in`, a word of local memory for each work-item, 1, 5 and any number.
pub fn kernel(seed: u64) -> String {
    let mut writer = Writer { random: Random(seed), in_groups: !seed.is_multiple_of(3), labels: 0 };
    let mut body = String::new();
    for _ in 0..6 {
        body += &writer.statement(0);
        if writer.in_groups && writer.random.word().is_multiple_of(4) {
            body += &writer.from(EXCHANGE, 0);
        }
    }
    // Asking for a sub-group's size makes packs run on from one row of a group into the next.
    let linear = if seed % 3 == 2 { "OUT(17)[id] = get_max_sub_group_size();" } else { "" };
    // A required size keeps a kernel in lanes where the compiler would judge that it gains nothing.
    let lanes = ["", "8", "16", "32"][seed as usize % 4];
    let lanes =
        if lanes.is_empty() { String::new() } else { format!("__attribute__((intel_reqd_sub_group_size({lanes})))") };
    format!(
        "#define OUT(section) (out + section * all)
        #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
        #ifdef __SPIRV__
        // clang 22's back end extends the sign.
        #define WIDEN(bytes) (convert_uint2(bytes) & 255)
        #else
        #define WIDEN convert_uint2
        #endif
        __attribute__((noinline)) uint apart(uint a, uint b) {{ return a * 31 + (b >> 3); }}
        {lanes} kernel void test(global uint *out, global const uint *in, local uint *t, uint one, uint five, uint big) {{
            uint x = get_global_id(0), y = get_global_id(1), all = get_global_size(0) * get_global_size(1);
            uint id = get_global_linear_id(), l = get_local_linear_id(), size = get_local_size(0) * get_local_size(1);
            uint v0 = x, v1 = in[id % 1024], v2 = big, v3 = y, s = x, u = five, p[6] = {{0}}, b[3] = {{x, 1, big}};
            uint4 w = (uint4)(x, v1, 7, y), a = ((global const uint4 *)in)[x % 1024];
            float f = v1 % 4;
            {linear}
            {body}
            vstore4(w ^ (uint4)(v0, v1, v2, v3), id, OUT(18));
            ((global uint4 *)OUT(28))[id] ^= a;
            OUT(22)[id] = s + 3 * u + p[big % 6] + b[x % 3];
            OUT(23)[id] = as_uint(f);
        }}"
    )
}
