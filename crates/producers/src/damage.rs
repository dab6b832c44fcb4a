//! Damages SPIR-V in ways that mostly leave it well-formed, so that the damage reaches the reader.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;

/// The opcodes of the specification's core, and the stretches in which extensions have theirs.
const OPCODES: [std::ops::Range<u32>; 6] = [0..405, 0..405, 0..405, 4420..4460, 5570..5640, 5900..6040];

/// Changes an opcode or an operand, adds or drops an operand, or drops, repeats or moves an instruction, once or twice.
/// `None` if the bytes are not a header and whole instructions.
pub fn damage(module: &[u8], seed: u64) -> Option<Vec<u8>> {
    let words: Vec<_> = module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        instructions.push(rest.split_off(..(first >> 16).max(1) as usize)?.to_vec());
    }
    let mut random = Rng::with_seed(seed);
    for _ in 0..random.usize(1..=2) {
        let last = instructions.len().checked_sub(1)?;
        let (this, other) = (random.usize(..=last), random.usize(..=last));
        let donor = instructions[other].clone();
        let (opcode, id) = (donor[0] & 0xffff, random.u32(..header[3].max(1)));
        let instruction = &mut instructions[this];
        let word = random.usize(..instruction.len());
        match random.u8(..14) {
            0 => _ = instructions.remove(this),
            1 => instructions.insert(this, donor),
            2 => instructions.swap(this, other),
            3 => instruction[0] = random.choice(OPCODES).map_or(0, |opcodes| random.u32(opcodes)),
            4 => instruction.insert(word + 1, id),
            _ if word == 0 => instruction[0] = opcode,
            5 => _ = instruction.remove(word),
            6 => instruction[word] ^= 1 << random.u32(..32),
            7 => instruction[word] = [0, 1, 1 << 31, u32::MAX][random.usize(..4)],
            8 => instruction[word] = random.u32(..256),
            9 | 10 => instruction[word] = donor.get(word).copied().unwrap_or(id),
            _ => instruction[word] = id,
        }
    }
    instructions.iter_mut().for_each(|words| words[0] = (words.len() as u32) << 16 | words[0] & 0xffff);
    Some(header.iter().chain(instructions.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect())
}
